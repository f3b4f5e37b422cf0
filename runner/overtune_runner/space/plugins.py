"""A user's own optimizers, learners, search spaces and problems."""

import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from ConfigSpace import ConfigurationSpace

from overtune_runner.core.errors import OvertuneError, unknown_choice
from overtune_runner.core.ids import digest
from overtune_runner.core.types import Config, Estimator
from overtune_runner.space.component import Context
from overtune_runner.study.attachments import Plugin
from overtune_runner.study.plugin_uses import COMMON, PLUGIN_FOLDERS, is_local

# The hash of each local module that a plug-in has imported in this process.
_module_hashes: dict[str, str] = {}


@dataclass(frozen=True)
class SearchSpace:
    """Your own search space, which replaces the built-in pipelines.

    Name it in a study as ``space: FILE.py:NAME``.

    Parameters
    ----------
    space : ConfigurationSpace
        The parameters to search. Choices must be text, numbers, booleans or None.
    build : callable
        Called as ``build(config, context)`` with a dict of the active parameters and a `Context`. It returns an
        unfitted scikit-learn estimator, which gets a pandas frame and labels that are positions in the sorted
        classes. Metrics of probabilities need `predict_proba`.
    fidelity : str, optional
        The name of the estimator's parameter that counts its rounds or epochs, as `set_params` takes it. A trial at
        a lower fidelity then gets that share of them, on all training rows. By default it gets a share of the rows.

    Examples
    --------
    >>> from ConfigSpace import ConfigurationSpace
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from overtune import Context, SearchSpace
    >>> def build(config, context):
    ...     return DecisionTreeClassifier(**config, random_state=context.seed)
    >>> trees = SearchSpace(ConfigurationSpace({"max_depth": (1, 20)}), build)
    >>> trees.build({"max_depth": 3}, Context("binary", n_train=1000, seed=0))
    DecisionTreeClassifier(max_depth=3, random_state=0)
    """

    space: ConfigurationSpace
    build: Callable[[Config, Context], Estimator]
    fidelity: str | None = None


@dataclass(frozen=True)
class Benchmark:
    """A problem whose losses come from your own function instead of from models fitted on a dataset.

    Name it in a study as ``datasets: [{problem: FILE.py:NAME}]``. NAME may also be a function that takes the entry's
    `options` and returns a Benchmark.

    Parameters
    ----------
    space : ConfigurationSpace
        The parameters to search.
    evaluate : callable
        Called as ``evaluate(config, fidelity, seed)`` with a dict, a fidelity up to 1 and the run's seed. It returns
        the validation loss and the test loss. An exception or a validation loss that is not finite fails the trial.
    worst_loss : float, default=1.0
        The loss that a failed trial counts as, and the unit when losses are averaged over problems.

    Examples
    --------
    >>> from ConfigSpace import ConfigurationSpace
    >>> from overtune import Benchmark
    >>> def evaluate(config, fidelity, seed):
    ...     return (config["x"] - 0.25) ** 2, config["x"] ** 2
    >>> bowl = Benchmark(ConfigurationSpace({"x": (-1.0, 1.0)}), evaluate, worst_loss=2.0)
    >>> bowl.evaluate({"x": 0.5}, 1.0, 0)
    (0.0625, 0.25)
    """

    space: ConfigurationSpace
    evaluate: Callable[[Config, float, int], tuple[float, float]]
    worst_loss: float = 1.0


def load(plugin: Plugin, files: Mapping[str, bytes], kind: type, options: Mapping[str, Any] | None = None) -> Any:
    """Load the named instance or subclass of `kind`.

    A function is called with `options` and must return an instance.
    """
    name = f"overtune_plugin_{digest(plugin.sha256, plugin.uses)}"
    _import_from_beside(plugin)
    imported = set(sys.modules)
    try:
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = plugin.path
            exec(compile(files[plugin.sha256], plugin.path or name, "exec"), vars(module))
        found = getattr(sys.modules[name], plugin.attribute, None)
        if callable(found) and not isinstance(found, type | kind):
            found = found(**options or {})
    except Exception as error:  # The user's code may raise anything.
        sys.modules.pop(name, None)
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == plugin.path]
        where = f", line {lines[-1]}" if lines else ""
        raise OvertuneError(f"{plugin.path}{where}: {type(error).__name__}: {error}") from None
    _refuse_untracked(plugin, set(sys.modules) - imported - {name})
    if found is None:
        names = [own for own in vars(sys.modules[name]) if not own.startswith("_")]
        raise OvertuneError(f"{plugin.path}: {unknown_choice('name', plugin.attribute, names)}")
    if not (issubclass(found, kind) if isinstance(found, type) else isinstance(found, kind)):
        raise OvertuneError(f"{plugin.path}: {plugin.attribute} is not an overtune.{kind.__name__}.")
    return found


def _import_from_beside(plugin: Plugin) -> None:
    """Make the plug-in's local modules importable, and unload any stale ones.

    One worker serves many plug-ins, and two of them may each have a module of the same name.
    """
    modules = {key.removeprefix("module "): found for key, found in plugin.uses.items() if key.startswith("module ")}
    for stale in [name for name, found in modules.items() if _module_hashes.get(name, found) != found]:
        for name in [name for name in sys.modules if name.partition(".")[0] == stale]:
            del sys.modules[name]
    _module_hashes.update(modules)
    if modules and Path(plugin.path).is_absolute():
        # The folder goes after the installed packages, so that a user's random.py replaces nothing.
        others = [place for place in sys.path if place not in PLUGIN_FOLDERS]
        PLUGIN_FOLDERS[:] = dict.fromkeys([str(Path(plugin.path).parent), *PLUGIN_FOLDERS])
        sys.path[:] = others + PLUGIN_FOLDERS


def _refuse_untracked(plugin: Plugin, imported: set[str]) -> None:
    # A study from a store was checked where it was read, or comes from before modules were tracked.
    for name in sorted(imported - COMMON) if Path(plugin.path).is_absolute() else []:
        file = getattr(sys.modules.get(name), "__file__", None)
        if "." not in name and file and is_local(file) and f"module {name}" not in plugin.uses:
            raise OvertuneError(
                f"{plugin.path} loads {file} in a way that hides its changes from overtune. "
                "Put it beside the plug-in or on PYTHONPATH, and use a plain import."
            )

"""A user's own optimizers, learners, search spaces and problems."""

import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from ConfigSpace import ConfigurationSpace

from overtune_runner.aliases import Config, Estimator
from overtune_runner.errors import OvertuneError, unknown
from overtune_runner.space.component import Context
from overtune_runner.study.attachments import Plugin


@dataclass(frozen=True)
class SearchSpace:
    space: ConfigurationSpace
    # Gives an unfitted scikit-learn estimator that takes a pandas frame.
    build: Callable[[Config, Context], Estimator]


@dataclass(frozen=True)
class Benchmark:
    space: ConfigurationSpace
    # Called with a configuration, a fidelity up to 1 and the run's seed. Gives the validation and the test loss.
    evaluate: Callable[[Config, float, int], tuple[float, float]]
    # What a failed trial counts as, and the unit when losses are averaged over problems.
    worst_loss: float = 1.0


def load(plugin: Plugin, files: Mapping[str, bytes], kind: type, options: Mapping[str, Any] | None = None) -> Any:
    """The named instance or subclass of `kind`. A function is called with `options`, and must give an instance."""
    name = f"overtune_plugin_{plugin.sha256[:16]}"
    try:
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            exec(compile(files[plugin.sha256], plugin.path or name, "exec"), vars(module))
        found = getattr(sys.modules[name], plugin.attribute, None)
        if callable(found) and not isinstance(found, type | kind):
            found = found(**options or {})
    except Exception as error:  # The user's code may raise anything.
        sys.modules.pop(name, None)
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == plugin.path]
        where = f", line {lines[-1]}" if lines else ""
        raise OvertuneError(f"{plugin.path}{where}: {type(error).__name__}: {error}") from None
    if found is None:
        names = [own for own in vars(sys.modules[name]) if not own.startswith("_")]
        raise OvertuneError(f"{plugin.path}: {unknown('name', plugin.attribute, names)}")
    if not (issubclass(found, kind) if isinstance(found, type) else isinstance(found, kind)):
        raise OvertuneError(f"{plugin.path}: {plugin.attribute} is not an overtune.{kind.__name__}.")
    return found

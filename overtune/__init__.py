"""Measure how far hyperparameter tuning overfits its validation score. docs/api.md lists the public names."""

from importlib.metadata import version
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from overtune.auditing.in_python import audit as audit
    from overtune.auditing.recording import Recorder as Recorder
    from overtune.auditing.search_cv import GridSearchCV as GridSearchCV
    from overtune.auditing.search_cv import RandomizedSearchCV as RandomizedSearchCV
    from overtune.tune.estimators import TunedClassifier as TunedClassifier
    from overtune.tune.estimators import TunedRegressor as TunedRegressor
    from overtune.tune.loading import load as load
    from overtune_runner.core.errors import OvertuneError as OvertuneError
    from overtune_runner.evaluation.plain.replay import Replay as Replay
    from overtune_runner.evaluation.plain.replay import replay as replay
    from overtune_runner.optimizers.base import Optimizer as Optimizer
    from overtune_runner.optimizers.base import Problem as Problem
    from overtune_runner.optimizers.base import Proposal as Proposal
    from overtune_runner.space.component import Component as Component
    from overtune_runner.space.component import Context as Context
    from overtune_runner.space.component import Range as Range
    from overtune_runner.space.plugins import Benchmark as Benchmark
    from overtune_runner.space.plugins import SearchSpace as SearchSpace

_HOMES = {
    "Recorder": "overtune.auditing.recording",
    "audit": "overtune.auditing.in_python",
    **dict.fromkeys(("GridSearchCV", "RandomizedSearchCV"), "overtune.auditing.search_cv"),
    "load": "overtune.tune.loading",
    **dict.fromkeys(("TunedClassifier", "TunedRegressor"), "overtune.tune.estimators"),
    "OvertuneError": "overtune_runner.core.errors",
    **dict.fromkeys(("Replay", "replay"), "overtune_runner.evaluation.plain.replay"),
    **dict.fromkeys(("Optimizer", "Problem", "Proposal"), "overtune_runner.optimizers.base"),
    **dict.fromkeys(("Component", "Context", "Range"), "overtune_runner.space.component"),
    **dict.fromkeys(("Benchmark", "SearchSpace"), "overtune_runner.space.plugins"),
}
__all__ = [*_HOMES]
__version__ = version("overtune")


def __getattr__(name: str) -> object:
    # Each name is imported on first use, so that the command line starts without scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'overtune' has no attribute {name!r}")
    return resolve_name(f"{_HOMES[name]}:{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

"""Measure how far hyperparameter tuning overfits its validation score."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from overtune_runner.errors import OvertuneError
    from overtune_runner.optimizers.base import Optimizer, Problem, Proposal
    from overtune_runner.plugins import Benchmark, SearchSpace
    from overtune_runner.replay import Replay, replay
    from overtune_runner.space.component import Component, Context, Range
    from overtune_runner.tuning.estimators import TunedClassifier, TunedRegressor
    from overtune_warehouse.audit.recording import Recorder

__all__ = [
    "Benchmark",
    "Component",
    "Context",
    "Optimizer",
    "OvertuneError",
    "Problem",
    "Proposal",
    "Range",
    "Recorder",
    "Replay",
    "SearchSpace",
    "TunedClassifier",
    "TunedRegressor",
    "replay",
]
_HOMES = {
    **dict.fromkeys(("Benchmark", "SearchSpace"), "overtune_runner.plugins"),
    **dict.fromkeys(("Component", "Context", "Range"), "overtune_runner.space.component"),
    **dict.fromkeys(("Optimizer", "Problem", "Proposal"), "overtune_runner.optimizers.base"),
    "OvertuneError": "overtune_runner.errors",
    "Recorder": "overtune_warehouse.audit.recording",
    **dict.fromkeys(("Replay", "replay"), "overtune_runner.replay"),
    **dict.fromkeys(("TunedClassifier", "TunedRegressor"), "overtune_runner.tuning.estimators"),
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command line starts without scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'overtune' has no attribute {name!r}")
    return resolve_name(f"{_HOMES[name]}:{name}")

"""Measure how far hyperparameter tuning overfits its validation score."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from overtune_runner.errors import OvertuneError
    from overtune_runner.replay import Replay, replay
    from overtune_runner.tuning.estimators import TunedClassifier, TunedRegressor
    from overtune_warehouse.audit.recording import Recorder

__all__ = ["OvertuneError", "Recorder", "Replay", "TunedClassifier", "TunedRegressor", "replay"]
_HOMES = {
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

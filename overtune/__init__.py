"""Measure how far hyperparameter tuning overfits its validation score."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from overtune_runner.errors import OvertuneError
    from overtune_runner.replay import Replay, replay

__all__ = ["OvertuneError", "Replay", "replay"]
_HOMES = {"OvertuneError": "errors", "Replay": "replay", "replay": "replay"}


def __getattr__(name: str) -> object:
    # Imported on first use, so that the command line starts without scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'overtune' has no attribute {name!r}")
    return resolve_name(f"overtune_runner.{_HOMES[name]}:{name}")

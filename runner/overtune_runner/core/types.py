"""Type names shared across the runner."""

from typing import Any, Literal

from numpy.typing import NDArray

Task = Literal["binary", "multiclass", "regression", "benchmark"]
TASKS: tuple[Task, ...] = ("binary", "multiclass", "regression")
PredictionKind = Literal["labels", "scores", "none"]

Config = dict[str, Any]
Estimator = Any
Array = NDArray[Any]

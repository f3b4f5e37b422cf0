"""Types for a search made by another tool, with scores in that tool's own form."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from overtune_runner.core.errors import OvertuneError, unknown_choice
from overtune_runner.core.metrics import METRICS, metric_named
from overtune_runner.core.trial import Status
from overtune_runner.core.types import Array, Config
from overtune_runner.study.table_options import ReadOptions

Direction = Literal["minimize", "maximize"]
MAX_TRIALS = 1_000_000


@dataclass(frozen=True)
class Hints:
    """Facts that the user supplies about a search because its files do not record them."""

    val: str | None = None
    test: str | None = None
    folds: str | None = None
    direction: Direction | None = None
    metric: str | None = None
    val_size: int | None = None
    study: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    # Whether the user says that a regression target has no extreme values.
    short_tails: bool = False

    def __post_init__(self) -> None:
        if self.metric is not None:
            if not (name := metric_named(self.metric)):
                raise OvertuneError(unknown_choice("metric", self.metric, METRICS))
            object.__setattr__(self, "metric", name)


@dataclass(frozen=True)
class ForeignTrial:
    config: Config
    value: float | None
    status: Status = "ok"
    folds: list[float] | None = None
    test: float | None = None
    # Trials are comparable only at one budget, and the winner comes from the highest.
    budget: float = 1.0
    predictions: Array | None = None

    @property
    def succeeded(self) -> bool:
        return self.status == "ok" and self.value is not None and math.isfinite(self.value)


@dataclass(frozen=True)
class Search:
    name: str
    tool: str
    direction: Direction
    trials: list[ForeignTrial]
    # Whether the trials are in the order in which they were proposed.
    ordered: bool = True
    # Whether proposals depended on earlier scores. None if the files do not say.
    adaptive: bool | None = None
    metric: str | None = None
    # The validation targets, where every trial has predictions for the same rows.
    truth: Array | None = None
    n_classes: int = 0
    # The row or group behind each target, where some are validated more than once or belong together.
    units: Array | None = None
    # How many of the folds are disjoint, if that is known.
    independent_folds: float | None = None
    # Whether each fold validates on rows that follow its training rows.
    follows_time: bool = False
    # This is for a search whose metric does not show it.
    is_regression: bool = False
    # What the rows themselves show that rules out a range.
    flaw: Literal["copies", "long_tails"] | None = None


@dataclass(frozen=True)
class Scale:
    """The conversion between a tool's scores and overtune's losses: loss = offset + factor * value."""

    offset: float
    factor: float

    @classmethod
    def of(cls, search: Search, metric: str | None, best: float) -> Scale:
        sign = 1.0 if search.direction == "minimize" else -1.0
        if metric is None:
            return cls(0, sign)
        kind = METRICS[metric]
        if not kind.higher_is_better:
            if sign * best < 0:
                raise OvertuneError(
                    f"{kind.title} is never negative and lower is better, but {search.name} has the direction "
                    f"{search.direction} and the best value {best:g}. Check --metric and --direction."
                )
            return cls(0, sign)
        percent = 100 if not kind.for_regression and abs(best) > 1 else 1
        # Minimizers take either 1 - score or minus the score.
        is_error = sign > 0 and best >= 0
        if sign * best / percent < -1 or (not kind.for_regression and (abs(best) > 100 or (sign < 0 and best < 0))):
            raise OvertuneError(f"{search.name} has the best value {best:g}, which {kind.title} cannot have.")
        return cls(0 if is_error else 1, sign / percent)

    def loss(self, value: Any) -> Any:
        return None if value is None else self.offset + self.factor * value

    def value(self, loss: float) -> float:
        return (loss - self.offset) / self.factor


def finite(value: object) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return float(value) if is_number and math.isfinite(value) else None  # type: ignore[arg-type]


def named_extras(extras: list[dict[str, Any]], hints: Hints) -> list[dict[str, Any]]:
    """Return each trial's `test` and `folds`, from the free-form fields that SMAC and Optuna keep with it."""
    known = sorted({key for fields in extras for key in fields})
    for name in filter(None, (hints.test, hints.folds)):
        if name not in known:
            raise OvertuneError(unknown_choice("field", name, known))

    def as_folds(values: object) -> list[Any] | None:
        return values if isinstance(values, list) and None not in map(finite, values) else None

    return [{"test": finite(f.get(hints.test or "")), "folds": as_folds(f.get(hints.folds or ""))} for f in extras]


def pick_objective(names: list[str], hints: Hints) -> int:
    if len(names) == 1:
        return 0
    if hints.val not in names:
        raise OvertuneError(f"the search has several objectives. Give --val with one of: {', '.join(names)}.")
    return names.index(hints.val)

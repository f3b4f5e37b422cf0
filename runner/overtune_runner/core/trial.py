"""The record of one trial."""

from dataclasses import dataclass, field
from typing import Any, Literal

from overtune_runner.core.types import Array, Config

Status = Literal["ok", "error", "timeout", "memory", "stopped"]
FAILED = ("error", "timeout", "memory")
# The origin of a proposal that depends on earlier answers.
MODEL = "model"
# The origin of a trial that two-phase selection scores again.
RESCORE = "rescore"
# The tier of an ordinary trial, which is fitted on all training rows.
FULL_TIER = 1
MAX_ERROR_LENGTH = 300


@dataclass(frozen=True)
class Failure:
    status: Status
    message: str
    # The exception's class. Unlike its message, it cannot quote the user's rows, so it is safe to publish.
    error_type: str | None = None

    @classmethod
    def of(cls, error: Exception) -> Failure:
        name = type(error).__name__
        text = f"{name}: {str(error).strip()}".partition("\n")[0]
        return cls("memory" if isinstance(error, MemoryError) else "error", text[:MAX_ERROR_LENGTH], name)


@dataclass(frozen=True)
class Losses:
    by_fold: list[float]
    # Each metric's mean over the folds.
    by_metric: dict[str, float]
    # Each further objective's mean over the folds.
    objectives: list[float] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.by_fold)

    @property
    def mean(self) -> float:
        return sum(self.by_fold) / len(self.by_fold)


@dataclass
class Outcome:
    """The result of evaluating a configuration. Times are CPU seconds."""

    train: Losses | None = None
    val: Losses | None = None
    test: Losses | None = None
    # The losses that steer the search if `val` does not: those on other rows, or a stopped trial's first folds.
    search_val: Losses | None = None
    # The standard error of the loss that steers the search, set only if a remedy needs it.
    standard_error: float | None = None
    # Two-phase selection ranks by this instead of the mean of `val`.
    combined_loss: float | None = None
    fits: int = 1
    # With `val` set, the failure came while scoring the test rows, and the trial still counts.
    failure: Failure | None = None
    predictions: Array | None = None
    seconds: dict[str, float] = field(default_factory=lambda: {"preprocess": 0.0, "fit": 0.0, "predict": 0.0})

    @property
    def status(self) -> Status:
        return "ok" if self.val else self.failure.status if self.failure else "stopped"

    @property
    def searched(self) -> Losses:
        """The losses that steer the search. They are empty, and false, if the trial failed."""
        return self.search_val or self.val or Losses([], {})


@dataclass
class Trial:
    iteration: int
    config: Config
    origin: str
    propose_seconds: float
    told_loss: float
    outcome: Outcome
    fidelity: float = 1.0
    acquisition: float | None = None
    # The test loss or the failure of a fit on all pooled rows, if the study asks for one.
    refit: Outcome | None = None

    @property
    def failures(self) -> list[Failure]:
        return [outcome.failure for outcome in (self.outcome, self.refit) if outcome and outcome.failure]


def tier(fidelity: Any, origin: Any) -> Any:
    """Return the tier of a trial, or of each in two Polars columns.

    Losses are comparable only within a tier, and a run's winner comes from the highest tier that has a loss.
    """
    return fidelity + (origin == RESCORE)


def scored_in_tier(trials: list[Trial], wanted: float | None = None) -> list[Trial]:
    """Return the trials of one tier that have a validation loss. By default, those are the trials that may win."""
    scored = [(tier(trial.fidelity, trial.origin), trial) for trial in trials if trial.outcome.val]
    wanted = wanted or max((own for own, _ in scored), default=None)
    return [trial for own, trial in scored if own == wanted]

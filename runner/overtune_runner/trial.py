"""The record of one trial."""

from dataclasses import dataclass, field
from typing import Literal

from overtune_runner.aliases import Array, Config

Status = Literal["ok", "error", "timeout", "memory", "stopped"]
FAILED = ("error", "timeout", "memory")
# The origin of a proposal that depends on earlier answers.
MODEL = "model"
# The origin of a trial that two-phase selection scores again.
RESCORE = "rescore"
MAX_ERROR_LENGTH = 300


@dataclass(frozen=True)
class Failure:
    status: Status
    message: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        text = f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0]
        return cls("memory" if isinstance(error, MemoryError) else "error", text[:MAX_ERROR_LENGTH])


@dataclass(frozen=True)
class Losses:
    by_fold: list[float]
    # Each metric's mean over the folds.
    by_metric: dict[str, float]
    # The same for the optimizer's further objectives.
    objectives: list[float] = field(default_factory=list)

    @property
    def mean(self) -> float:
        return sum(self.by_fold) / len(self.by_fold)


@dataclass
class Outcome:
    """What evaluating a configuration gave. Times are CPU seconds."""

    train: Losses | None = None
    val: Losses | None = None
    test: Losses | None = None
    # What the search goes by where that is not `val`: other rows, or the first folds of a stopped trial.
    guide: Losses | None = None
    # Of the search's loss, if the feedback rule needs it.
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
    def searched(self) -> Losses | None:
        return self.guide or self.val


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

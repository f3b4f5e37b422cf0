"""The user's settings for `tune`, with their defaults and checks."""

from dataclasses import dataclass
from numbers import Integral, Real

from overtune_runner.core.errors import OvertuneError, option, unknown_choice
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.scoring import Costs

DEFAULT_ITERATIONS, DEFAULT_MINUTES = 20, 10
MAX_ITERATIONS = 1000
MODEL_FILE, REPORT_FILE = "model.skops", "report.json"


@dataclass(frozen=True)
class Settings:
    metric: str | None = None
    costs: Costs | None = None
    positive: str | None = None
    iterations: int | None = None
    minutes: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.metric is not None and self.metric not in METRICS:
            raise OvertuneError(unknown_choice("metric", self.metric, METRICS))
        if bool(self.metric and METRICS[self.metric].needs == "costs") != bool(self.costs):
            raise OvertuneError("the metric cost and the cost of each mistake go together.")
        if self.iterations is not None and not (
            isinstance(self.iterations, Integral) and 1 <= self.iterations <= MAX_ITERATIONS
        ):
            raise OvertuneError(
                f"{option('iterations')} must be from 1 to {MAX_ITERATIONS:,}, got {self.iterations!r}."
            )
        if self.minutes is not None and not (isinstance(self.minutes, Real) and self.minutes > 0):
            raise OvertuneError(f"{option('minutes')} must be above 0, got {self.minutes!r}.")

    @property
    def max_trials(self) -> int:
        return self.iterations or (MAX_ITERATIONS if self.minutes else DEFAULT_ITERATIONS)

    @property
    def max_seconds(self) -> float:
        return 60 * (self.minutes or (float("inf") if self.iterations else DEFAULT_MINUTES))

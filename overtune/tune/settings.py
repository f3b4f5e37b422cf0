"""The user's settings for `tune`, with their defaults and checks."""

from dataclasses import dataclass
from numbers import Integral, Real

from overtune_runner.core.errors import OvertuneError, option, unknown_choice
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.scoring import Costs

DEFAULT_MINUTES = 10
# A table with more rows than this gets other trials and fewer folds.
LARGE_ROWS = 3000
MAX_ITERATIONS = 1000
MODEL_FILE, REPORT_FILE, PAGE_FILE = "model.skops", "report.json", "report.html"


@dataclass(frozen=True)
class Settings:
    metric: str | None = None
    costs: Costs | None = None
    positive: str | None = None
    iterations: int | None = None
    minutes: float | None = None
    seed: int = 0
    # Whether the user says that the rows are independent, so that no dependence is looked for.
    independent: bool = False
    jobs: int | None = None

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
        if self.jobs is not None and not (isinstance(self.jobs, Integral) and self.jobs):
            raise OvertuneError(f"n_jobs must be a whole number other than 0, got {self.jobs!r}.")

    def max_trials(self, default: int) -> int:
        return self.iterations or (MAX_ITERATIONS if self.minutes else default)

    @property
    def max_seconds(self) -> float:
        return 60 * (self.minutes or (float("inf") if self.iterations else DEFAULT_MINUTES))

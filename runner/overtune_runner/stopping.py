"""When a search ends."""

from dataclasses import dataclass
from typing import Protocol

from overtune_runner.trial import Trial


class StoppingRule(Protocol):
    def reason(self, trials: list[Trial]) -> str | None: ...


@dataclass(frozen=True)
class TrialBudget:
    iterations: int

    def reason(self, trials: list[Trial]) -> str | None:
        return "budget" if len(trials) >= self.iterations else None


@dataclass(frozen=True)
class FitBudget:
    """Starts no trial that could overspend."""

    fits: int
    per_trial: int

    def reason(self, trials: list[Trial]) -> str | None:
        return "budget" if sum(trial.outcome.fits for trial in trials) + self.per_trial > self.fits else None


@dataclass(frozen=True)
class FirstOf:
    rules: list[StoppingRule]

    def reason(self, trials: list[Trial]) -> str | None:
        return next(filter(None, (rule.reason(trials) for rule in self.rules)), None)

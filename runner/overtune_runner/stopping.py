"""When a search ends."""

from dataclasses import dataclass
from typing import Protocol

from overtune_runner.trial import MODEL, Losses, Trial

OUT_OF_TIME = "time"


class StoppingRule(Protocol):
    def reason(self, trials: list[Trial]) -> str | None: ...


@dataclass(frozen=True)
class TrialBudget:
    iterations: int

    def reason(self, trials: list[Trial]) -> str | None:
        return "budget" if len(trials) >= self.iterations else None


@dataclass(frozen=True)
class FitBudget:
    """Starts no trial that could overspend. A fit on a share of the rows counts as that share."""

    fits: int
    per_trial: int

    def reason(self, trials: list[Trial]) -> str | None:
        spent = sum(trial.outcome.fits * trial.fidelity for trial in trials)
        return "budget" if round(spent, 6) + self.per_trial > self.fits else None


@dataclass(frozen=True)
class FirstOf:
    rules: list[StoppingRule]

    def reason(self, trials: list[Trial]) -> str | None:
        return next(filter(None, (rule.reason(trials) for rule in self.rules)), None)


@dataclass(frozen=True)
class TimeBudget:
    seconds: float

    def reason(self, trials: list[Trial]) -> str | None:
        spent = sum(trial.propose_seconds + sum(trial.outcome.seconds.values()) for trial in trials)
        return OUT_OF_TIME if spent >= self.seconds else None


@dataclass(frozen=True)
class TargetLoss:
    loss: float

    def reason(self, trials: list[Trial]) -> str | None:
        reached = any(losses.mean <= self.loss for _, losses in complete(trials[-1:]))
        return "target loss" if reached else None


@dataclass(frozen=True)
class Patience:
    """The trials of an initial design may set the best loss, but do not count as waiting for a better one."""

    trials: int
    has_design: bool = False

    def reason(self, trials: list[Trial]) -> str | None:
        best = min(((losses.mean, trial.iteration) for trial, losses in complete(trials)), default=None)
        design = design_length(trials) if self.has_design else 0
        return "no improvement" if best and len(trials) - max(best[1], design) >= self.trials else None


@dataclass(frozen=True)
class AfterDesign:
    rule: StoppingRule
    has_design: bool

    def reason(self, trials: list[Trial]) -> str | None:
        return None if self.has_design and design_length(trials) == len(trials) else self.rule.reason(trials)


@dataclass(frozen=True)
class LowAcquisition:
    threshold: float
    # As many as SMAC takes from one surrogate, so that the best of those is among them.
    proposals = 8

    def reason(self, trials: list[Trial]) -> str | None:
        values = [trial.acquisition for trial in trials if trial.acquisition is not None][-self.proposals :]
        return "low acquisition" if len(values) == self.proposals and max(values) < self.threshold else None


def design_length(trials: list[Trial]) -> int:
    """How many trials came before the first that a model proposed."""
    return next((place for place, trial in enumerate(trials) if trial.origin == MODEL), len(trials))


def complete(trials: list[Trial]) -> list[tuple[Trial, Losses]]:
    """Those that were fitted on all training rows of all folds, with the losses that the search goes by."""
    return [(t, t.outcome.searched) for t in trials if t.fidelity == 1 and t.outcome.val and t.outcome.searched]

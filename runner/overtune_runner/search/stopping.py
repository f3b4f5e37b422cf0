"""The rules that end a search. Each is given the trials so far, and returns its reason to stop or None."""

from collections.abc import Callable

from overtune_runner.core.trial import FULL_TIER, MODEL, Trial, scored_in_tier

StoppingRule = Callable[[list[Trial]], str | None]
OUT_OF_TIME = "time"
# SMAC takes this many proposals from one surrogate, so the window always includes a batch's best.
WATCHED_PROPOSALS = 8


def trial_budget(iterations: int, trials: list[Trial]) -> str | None:
    return "budget" if len(trials) >= iterations else None


def fit_budget(fits: int, per_trial: int, trials: list[Trial]) -> str | None:
    """Start no trial that could overspend. A fit on a share of the rows counts as that share."""
    spent = sum(trial.outcome.fits * trial.fidelity for trial in trials)
    return "budget" if round(spent, 6) + per_trial > fits else None


def time_budget(seconds: float, trials: list[Trial]) -> str | None:
    spent = sum(trial.propose_seconds + sum(trial.outcome.seconds.values()) for trial in trials)
    return OUT_OF_TIME if spent >= seconds else None


def target_loss(loss: float, trials: list[Trial]) -> str | None:
    reached = any(trial.outcome.searched.mean <= loss for trial in scored_in_tier(trials[-1:], FULL_TIER))
    return "target loss" if reached else None


def patience(waited: int, has_design: bool, trials: list[Trial]) -> str | None:
    """Stop after `waited` trials without improvement.

    Trials of an initial design may set the best loss, but do not count as waiting.
    """
    best = min(((t.outcome.searched.mean, t.iteration) for t in scored_in_tier(trials, FULL_TIER)), default=None)
    return (
        "no improvement" if best and len(trials) - max(best[1], has_design * _design_length(trials)) >= waited else None
    )


def low_acquisition(threshold: float, trials: list[Trial]) -> str | None:
    values = [trial.acquisition for trial in trials if trial.acquisition is not None][-WATCHED_PROPOSALS:]
    return "low acquisition" if len(values) == WATCHED_PROPOSALS and max(values) < threshold else None


def after_design(rule: StoppingRule, has_design: bool, trials: list[Trial]) -> str | None:
    return None if has_design and _design_length(trials) == len(trials) else rule(trials)


def _design_length(trials: list[Trial]) -> int:
    return next((place for place, trial in enumerate(trials) if trial.origin == MODEL), len(trials))

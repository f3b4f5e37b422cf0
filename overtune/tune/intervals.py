"""The 90% interval for a tuned model's loss on new rows, or the reason why the rows cannot support one."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

from overtune_runner.analysis.tails import LONG_TAILS, effective_rows, has_long_tails
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.types import Array

# Folds share their training rows, so the loss varies more than independent rows would make it.
ERROR_INFLATION = 1.2
# A sample more often lacks the largest errors than holds too many, so a regression interval reaches further up.
UPPER_REACH = 1.25
MIN_UNITS, MIN_RARE_ROWS = 5, 5
# An interval whose ends differ by more than this factor says nothing.
MAX_DRIFT = 100
# These metrics give a class a share of the score however few rows it has.
BY_CLASS = ("balanced_accuracy", "precision", "recall", "f1", "roc_auc", "average_precision")


@dataclass(frozen=True)
class Evidence:
    """The cross-fitted predictions for the validated rows, and what is known of their noise."""

    scorer: Scorer
    truth: Array
    predicted: Array
    # The loss's bootstrap standard error, and the number of rows, groups or stretches of time that it drew from.
    error: float
    n_units: int
    loss: float
    # The loss on the rows that chose the blend, and the estimate for the refit on all rows.
    raw: float
    estimate: float
    # If the folds follow each other in time, these are their losses.
    period_losses: list[float] | None
    # The trivial predictor's loss.
    baseline: float


def reason_for_none(evidence: Evidence) -> str | None:
    scorer, periods = evidence.scorer, evidence.period_losses
    if evidence.n_units < MIN_UNITS:
        return f"There are only {evidence.n_units} independent rows or groups. An interval needs at least {MIN_UNITS}."
    if scorer.metric in BY_CLASS and scorer.n_classes == 2 and (rare := _class_sizes(evidence).min()) < MIN_RARE_ROWS:
        return f"The rarer class has only {rare} validated rows. An interval needs at least {MIN_RARE_ROWS}."
    if has_long_tails(scorer.metric, evidence.truth, evidence.predicted):
        return LONG_TAILS
    if periods and (ends := interval(evidence))[1] > MAX_DRIFT * ends[0] and not METRICS[scorer.metric].is_rate:
        return (
            "The loss changes too much from one period to the next to foretell the next one. An interval needs a "
            "longer history, or columns that explain the change."
        )
    return None


def interval(evidence: Evidence) -> tuple[float, float]:
    """Return an interval on the log scale, since a loss that came out too low also has too low a standard error."""
    e, metric = evidence, METRICS[evidence.scorer.metric]
    # Even with no mistake in n rows, a rate of 3 in n is plausible.
    least_high, most = (min(3 / e.n_units, 1), 1.0) if metric.is_rate else (0.0, math.inf)
    # The corrections for selection bias and for the learning curve are uncertain too, so they widen the interval.
    spread = math.hypot(
        ERROR_INFLATION * e.error * (e.estimate / e.loss if e.loss else 1),
        (e.loss - e.raw) / 3,
        (e.loss - e.estimate) / 2,
    )
    freedom = e.n_units - 1
    if metric.for_regression:
        per_row = 1 if e.period_losses else e.n_units / len(e.truth)
        freedom = min(freedom, max(2, round(per_row * effective_rows(e.scorer.metric, e.truth, e.predicted))))
    elif e.scorer.metric in BY_CLASS:
        # A bootstrap cannot draw the hard cases that a small class happens to lack.
        sizes = _class_sizes(e)
        unseen = float(np.linalg.norm(1 / sizes)) / len(sizes)
        spread, least_high = math.hypot(spread, 0.75 * unseen), max(least_high, min(2 * unseen, 1))
        freedom = min(freedom, max(2, int(len(sizes) * sizes.min())))
    if not e.estimate:
        return 0.0, least_high
    reach = min(stats.t.isf(0.05, freedom) * spread / e.estimate, 5)
    low, high = (
        e.estimate * math.exp(-reach),
        e.estimate * math.exp(reach * (UPPER_REACH if metric.for_regression else 1)),
    )
    # Choosing among useless models looks worse across folds than it is, so it never counts as worse than chance.
    low = min(low, e.baseline)
    if e.period_losses:
        next_low, next_high = _next_period(e.period_losses, e.error / e.loss)
        low, high = min(low, next_low), max(high, next_high)
    return low, min(max(high, least_high), most)


def _next_period(losses: list[float], relative_error: float) -> tuple[float, float]:
    """Return a prediction interval for one more period's loss, given the relative error of the loss over all periods.

    It reaches from the periods' mean and also from the last one, where a drifting loss would go on.
    """
    logs, n = np.log(np.clip(losses, max(np.mean(losses) / 10, 1e-300), None)), len(losses)
    # A few periods can agree by chance more closely than their own rows' noise allows.
    spread = max(logs.std(ddof=1), relative_error * math.sqrt(n)) * math.sqrt(1 + 1 / n)
    reach, (low, high) = stats.t.isf(0.05, n - 1) * spread, sorted([logs.mean(), logs[-1]])
    return math.exp(low - reach), math.exp(high + reach)


def _class_sizes(evidence: Evidence) -> Array:
    return np.unique(evidence.truth, return_counts=True)[1]

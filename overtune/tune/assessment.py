"""Estimate the refitted blend's loss on new rows. docs/tune.md describes the method."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import stats

from overtune.tune import intervals
from overtune.tune.blending import Blender
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.scoring import ERROR_DRAWS, Scorer, bootstrap_weights
from overtune_runner.core.splitting import Structure
from overtune_runner.core.types import Array

PARTS = 10
# The one-sided significance level for claiming that the model learned something.
FALSE_CLAIMS = 0.005
# To say that nothing was learned, a gain of this share of the trivial predictor's loss must be ruled out.
NOTABLE_GAIN = 0.3
MIN_TRIALS, MIN_UNITS = 4, 100
# Fewer trials have not tried every learner, so their later half says little about further ones.
MIN_TRIALS_FOR_A_PLATEAU = 8


@dataclass(frozen=True)
class Assessment:
    validation_loss: float
    estimated_loss: float
    # This is a 90% interval for the loss on new rows. Where there is none, the next field says why.
    interval: tuple[float, float] | None
    no_interval_reason: str | None
    baseline_loss: float
    learned: bool
    # What there was too little of, if the model is neither clearly better than the trivial predictor nor clearly not.
    too_few: Literal["rows", "trials"] | None
    # How much the second half of the trials lowered the loss.
    late_gain: float
    more_tuning_may_help: bool

    def in_unit(self, unit: float) -> Assessment:
        """Return the assessment in the target's original unit instead of the standardized one."""
        losses: dict[str, Any] = {name: unit * value for name, value in vars(self).items() if isinstance(value, float)}
        return replace(self, interval=self.interval and (unit * self.interval[0], unit * self.interval[1]), **losses)


@dataclass(frozen=True)
class Period:
    """One fold of a table in time order: the targets that came before it, and its number of rows."""

    past: Array
    size: int


def assess(blender: Blender, structure: Structure, factor: float, periods: list[Period] | None = None) -> Assessment:
    """Estimate the blend's true loss.

    `structure` describes the validated rows, and `factor` comes from `learning_curve`.
    """
    scorer, truth, rows, row_weights = blender.scorer, blender.truth, np.arange(len(blender.truth)), blender.row_weights
    units = next(values for values in (structure.groups, structure.times, rows) if values is not None)
    n_units = len(np.unique(units))
    parts = [fold.val for fold in Structure(groups=units).folds(rows, min(PARTS, n_units))]
    if structure.times is not None:
        # Rows that are close in time are alike, so the bootstrap draws whole blocks of them.
        units = rows * (n_units := min(n_units, 5 * PARTS)) // len(rows)
    predicted = blender.cross_fitted(parts)
    loss, error = (
        scorer.loss(truth, predicted, row_weights),
        scorer.standard_error(truth, predicted, units, row_weights),
    )

    def gain_over(judge: Scorer, other: Array) -> tuple[float, Array]:
        """Return how much lower the blend's loss is than another prediction's, overall and in each bootstrap draw."""
        drawn = [
            judge.weighted(truth, other, weights) - judge.weighted(truth, predicted, weights)
            for weights in bootstrap_weights(units, ERROR_DRAWS, row_weights)
        ]
        return judge.loss(truth, other, row_weights) - judge.loss(truth, predicted, row_weights), np.concatenate(drawn)

    # Always predicting one class gives a recall of 1, so the gain is measured in balanced accuracy.
    gain_scorer = replace(scorer, metric="balanced_accuracy") if scorer.metric == "recall" else scorer
    trivial = trivial_prediction(gain_scorer, truth, periods)
    gain, drawn = gain_over(gain_scorer, trivial)
    learned = gain > stats.t.isf(FALSE_CLAIMS, n_units - 1) * max(drawn.std(ddof=1), 1e-12)
    # One extreme target swells that standard error, however large the gain is in every draw.
    learned |= drawn.min() > loss
    margin = stats.t.isf(0.05, n_units - 1) * drawn.std(ddof=1)
    may_gain = gain > margin or max(gain, 0) + margin > NOTABLE_GAIN * gain_scorer.loss(truth, trivial, row_weights)
    lacks_rows = may_gain or (n_units if structure.times is None else len(rows)) < MIN_UNITS
    lacks_trials = len(blender.predictions) < MIN_TRIALS

    early = Blender(scorer, truth, blender.predictions[: (len(blender.predictions) + 1) // 2], row_weights)
    late_gain, late_drawn = gain_over(scorer, early.cross_fitted(parts))

    is_improving = len(blender.predictions) < MIN_TRIALS_FOR_A_PLATEAU or late_gain > max(
        2 * late_drawn.std(ddof=1), error / 2
    )

    is_root = METRICS[scorer.metric].unit_power == 1
    estimate = loss * (factor ** (0.5 if is_root else 1) if learned else 1)
    baseline = scorer.loss(truth, trivial_prediction(scorer, truth, periods), row_weights)
    if METRICS[scorer.metric].needs == "scores":
        # Where there is nothing to learn, the folds' scores rank their rows backwards, which new rows will not repeat.
        estimate = min(estimate, baseline)
    weights = blender.weights
    raw = scorer.loss(truth, blender.decision(weights).for_scoring(blender.blend(weights), scorer), row_weights)
    stretches = np.split(rows, np.cumsum([period.size for period in periods or []])[:-1])
    by_period = [blender.loss_on(own, predicted[own]) for own in stretches] if periods else None
    evidence = intervals.Evidence(scorer, truth, predicted, error, n_units, loss, raw, estimate, by_period, baseline)
    reason = intervals.reason_for_none(evidence)
    return Assessment(
        validation_loss=raw,
        estimated_loss=estimate,
        interval=None if reason else intervals.interval(evidence),
        no_interval_reason=reason,
        baseline_loss=baseline,
        learned=bool(learned),
        too_few=None if learned else "rows" if lacks_rows else "trials" if lacks_trials else None,
        late_gain=late_gain,
        more_tuning_may_help=bool(lacks_trials or (learned and is_improving)),
    )


def trivial_prediction(scorer: Scorer, truth: Array, periods: list[Period] | None) -> Array:
    """Return the best prediction that ignores the features. In time order, it knows only each period's past."""
    # A constant ranks nothing, and several constants would rank the periods.
    if not periods or METRICS[scorer.metric].needs == "scores":
        periods = [Period(truth, len(truth))]
    sizes = [period.size for period in periods]
    options = [np.repeat([scorer.constant_prediction(period.past) for period in periods], sizes, axis=0)]
    if scorer.metric in ("f1", "precision"):
        options.append(np.full(len(truth), scorer.n_classes - 1))
    return min(options, key=lambda rows: scorer.loss(truth, rows))

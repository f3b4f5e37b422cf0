"""Estimate the refitted blend's loss on new rows. docs/tune.md describes the method."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from overtune.tune.blending import Blender
from overtune.tune.fitting import Fitter
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.scoring import ERROR_DRAWS, Scorer, bootstrap_weights
from overtune_runner.core.splitting import Fold, Structure
from overtune_runner.core.types import Array, Config

PARTS = 10
CURVE_FOLDS = 2
# The reducible part of the loss is assumed to shrink as n_rows ** -CURVE_POWER.
CURVE_POWER = 0.5
# Folds share their training rows, so the loss varies more than independent rows would make it.
ERROR_INFLATION = 1.15
# The one-sided significance level for claiming that the model learned something.
FALSE_CLAIMS = 0.005


@dataclass(frozen=True)
class Assessment:
    validation_loss: float
    estimated_loss: float
    # This is a 90% interval for the loss on new rows.
    interval: tuple[float, float]
    baseline_loss: float
    learned: bool
    # How much the second half of the trials lowered the loss.
    late_gain: float
    more_tuning_may_help: bool

    def in_unit(self, unit: float) -> "Assessment":
        """Return the assessment in the target's original unit instead of the standardized one."""
        losses: dict[str, Any] = {name: unit * value for name, value in vars(self).items() if isinstance(value, float)}
        return replace(self, interval=(unit * self.interval[0], unit * self.interval[1]), **losses)


def refit_factor(fitter: Fitter, folds: list[Fold], blender: Blender, configs: list[Config]) -> float:
    """Estimate the factor by which refitting on all rows changes the squared error.

    It is extrapolated from the effect of halving the training rows.
    """
    weights, ends = blender.weights, np.cumsum([0, *(len(fold.val) for fold in folds)])
    whole, halved = 0.0, 0.0
    for position in range(len(folds))[-CURVE_FOLDS:]:
        fold, rows = folds[position], np.arange(ends[position], ends[position + 1])
        half = fold.at_fidelity(0.5)
        try:
            blended = sum(weights[m] * fitter.validate(configs[m], half)[0] for m in np.flatnonzero(weights))
        except Exception:  # A member cannot be fitted on so few rows, so there is no curve to extend.
            return 1.0
        whole += ((blender.blend(weights, rows) - blender.targets(rows)) ** 2).sum()
        halved += ((blended - blender.targets(rows)) ** 2).sum()
    share = np.mean([len(fold.train) for fold in folds]) / len(fitter.y)
    halvings = (1 - share**CURVE_POWER) / (2**CURVE_POWER - 1)
    return float(np.clip(whole / halved, 0.5, 1) ** halvings) if halved else 1.0


def assess(blender: Blender, structure: Structure, factor: float) -> Assessment:
    """Estimate the blend's true loss.

    `structure` describes the validated rows, and `factor` comes from `refit_factor`.
    """
    scorer, truth, rows = blender.scorer, blender.truth, np.arange(len(blender.truth))
    units = next(values for values in (structure.groups, structure.times, rows) if values is not None)
    n_units = len(np.unique(units))
    parts = [fold.val for fold in Structure(groups=units).folds(rows, min(PARTS, n_units))]
    if structure.times is not None:
        # Rows that are close in time are alike, so the bootstrap draws whole blocks of them.
        units = rows * (n_units := min(n_units, 5 * PARTS)) // len(rows)
    predicted = blender.cross_fitted(parts)
    loss, error = scorer.loss(truth, predicted), scorer.standard_error(truth, predicted, units)

    # Always predicting one class gives a recall of 1, so the gain is measured in balanced accuracy.
    gain_scorer = replace(scorer, metric="balanced_accuracy") if scorer.metric == "recall" else scorer
    gain, drawn = _gain(gain_scorer, truth, trivial_prediction(gain_scorer, truth), predicted, units)
    learned = gain > stats.t.isf(FALSE_CLAIMS, n_units - 1) * max(drawn.std(ddof=1), 1e-12)
    # One extreme target swells that standard error, however large the gain is in every draw.
    learned |= drawn.min() > loss

    early = Blender(scorer, truth, blender.predictions[: (len(blender.predictions) + 1) // 2])
    late_gain, late_drawn = _gain(scorer, truth, early.cross_fitted(parts), predicted, units)

    is_root = METRICS[scorer.metric].unit_power == 1
    estimate = loss * (factor ** (0.5 if is_root else 1) if learned else 1)
    weights = blender.weights
    raw = scorer.loss(truth, blender.decision(weights).for_scoring(blender.blend(weights), scorer))
    # The corrections for selection bias and for the learning curve are uncertain too, so they widen the interval.
    spread = math.hypot(
        ERROR_INFLATION * error * (estimate / loss if loss else 1), (loss - raw) / 3, (loss - estimate) / 2
    )
    return Assessment(
        validation_loss=raw,
        estimated_loss=estimate,
        interval=_interval(estimate, spread * stats.t.isf(0.05, n_units - 1), scorer, n_units),
        baseline_loss=scorer.loss(truth, trivial_prediction(scorer, truth)),
        learned=bool(learned),
        late_gain=late_gain,
        more_tuning_may_help=bool(
            learned and (len(blender.predictions) < 4 or late_gain > max(2 * late_drawn.std(ddof=1), error / 2))
        ),
    )


def trivial_prediction(scorer: Scorer, truth: Array) -> Array:
    """Return the best prediction that ignores the features."""
    options = [scorer.constant_prediction(truth)]
    if scorer.metric in ("f1", "precision"):
        options.append(np.int64(scorer.n_classes - 1))
    return min((np.repeat([one], len(truth), axis=0) for one in options), key=lambda rows: scorer.loss(truth, rows))


def _gain(scorer: Scorer, truth: Array, before: Array, after: Array, units: Array) -> tuple[float, Array]:
    """Return how much lower the loss of `after` is than that of `before`, overall and in each bootstrap draw."""
    drawn = [
        scorer.weighted(truth, before, weights) - scorer.weighted(truth, after, weights)
        for weights in bootstrap_weights(units, ERROR_DRAWS)
    ]
    return scorer.loss(truth, before) - scorer.loss(truth, after), np.concatenate(drawn)


def _interval(estimate: float, half_width: float, scorer: Scorer, n_units: int) -> tuple[float, float]:
    """Return an interval that is symmetric on the log scale.

    A loss that came out too low also has too low a standard error.
    """
    low, high = estimate * np.exp(np.array([-1, 1]) * min(half_width / estimate, 5)) if estimate else (0.0, 0.0)
    # Even with no mistake in n rows, a rate of 3 in n is plausible.
    return float(low), float(np.clip(high, min(3 / n_units, 1), 1) if METRICS[scorer.metric].is_rate else high)

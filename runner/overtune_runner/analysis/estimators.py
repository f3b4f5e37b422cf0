"""Estimates of a search's winner's true loss, from validation data alone. Intervals are for 90%."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from overtune_runner.core.scoring import Scorer, bootstrap_weights
from overtune_runner.core.types import Array

DRAWS = 1000
Z_90 = float(stats.norm.isf(0.05))


@dataclass(frozen=True)
class Estimate:
    estimate: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def around(cls, value: float, standard_error: float | None, critical: float = Z_90) -> Estimate:
        if standard_error is None:
            return cls(value)
        return cls(value, value - critical * standard_error, value + critical * standard_error)

    def mapped(self, change: Callable[[float], float]) -> Estimate:
        return Estimate(change(self.estimate), *(None if end is None else change(end) for end in (self.low, self.high)))


def bootstrap_corrected(
    scorer: Scorer, truth: Array, predictions: list[Array], units: Array, draws: int = DRAWS
) -> Estimate | None:
    """Estimate the winner's loss by bootstrap bias correction (Tsamardinos et al., 2018).

    Each draw picks the best trial on rows drawn with replacement, and scores it on the other rows.
    """
    unseen_losses = []
    for drawn in bootstrap_weights(units, draws):
        drawn = drawn[(drawn == 0).any(axis=1)]
        winners = np.argmin([scorer.weighted(truth, predicted, drawn) for predicted in predictions], axis=0)
        for winner in np.unique(winners):
            unseen_losses += list(scorer.weighted(truth, predictions[winner], 1.0 * (drawn[winners == winner] == 0)))
    if not unseen_losses:
        return None
    return Estimate(float(np.mean(unseen_losses)), *map(float, np.quantile(unseen_losses, [0.05, 0.95])))


def tibshirani_corrected(fold_losses: Array, winner: int) -> float:
    """Return the winner's loss plus its mean gap to each fold's best trial. `fold_losses` is (trials, folds)."""
    return float(2 * fold_losses[winner].mean() - fold_losses.min(axis=0).mean())


def error_of_folds(losses: Array) -> float:
    return float(np.std(losses, ddof=1) / np.sqrt(len(losses)))


def from_outer_folds(losses: Array) -> Estimate:
    return Estimate.around(float(losses.mean()), error_of_folds(losses), float(stats.t.isf(0.05, len(losses) - 1)))


def within_one_error(losses: Array, standard_error: float) -> int:
    """Return the position of the earliest trial within one standard error of the best."""
    return int(np.argmax(losses <= losses.min() + standard_error))

"""Losses of predictions: once, or under many weightings of the rows at a time, as a bootstrap needs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from overtune_runner.core.errors import OvertuneError, unknown_choice
from overtune_runner.core.metrics import METRICS, RECORDED_METRICS
from overtune_runner.core.metrics.base import Predictions
from overtune_runner.core.types import Array

# Costs are keyed by the true class and then by the predicted class.
Costs = Mapping[str, Mapping[str, float]]
ERROR_DRAWS = 200
CELLS_AT_ONCE = 5_000_000


@dataclass(frozen=True)
class Scorer:
    metric: str
    # The number of classes is 0 for regression.
    n_classes: int
    costs: Array | None = None

    @classmethod
    def of(cls, metric: str, classes: list[str], costs: Costs | None = None) -> Scorer:
        return cls(metric, len(classes), _cost_matrix(costs, classes) if costs else None)

    @property
    def needs_scores(self) -> bool:
        return METRICS[self.metric].needs_scores

    def loss(self, truth: Array, predicted: Array, row_weights: Array | None = None) -> float:
        if row_weights is None:
            return float(self.weighted(truth, predicted, None))
        return float(self.weighted(truth, predicted, row_weights[None])[0])

    def all_losses(self, truth: Array, predicted: Array) -> dict[str, float]:
        """Return the loss under the scorer's metric, and under each metric that every trial records."""
        rows = Predictions(truth, predicted, self.n_classes, None, self.costs)
        names = (name for name, metric in RECORDED_METRICS.items() if metric.for_regression != bool(self.n_classes))
        return {name: float(METRICS[name].loss(rows)) for name in dict.fromkeys([*names, self.metric])}

    def weighted(self, truth: Array, predicted: Array, weights: Array | None) -> Any:
        """Return one loss for each row of `weights`, which says how often each prediction counts."""
        return METRICS[self.metric].loss(Predictions(truth, predicted, self.n_classes, weights, self.costs))

    def standard_error(
        self, truth: Array, predicted: Array, units: Array | None = None, row_weights: Array | None = None
    ) -> float:
        """Return the loss's bootstrap standard error.

        Predictions with the same number in `units` are drawn together.
        """
        draws = bootstrap_weights(np.arange(len(truth)) if units is None else units, ERROR_DRAWS, row_weights)
        return float(np.concatenate([self.weighted(truth, predicted, weights) for weights in draws]).std(ddof=1))

    def constant_prediction(self, train: Array) -> Any:
        """Return the prediction that ignores the features: class shares, the cheapest class, or the target's centre."""
        if not self.n_classes:
            return METRICS[self.metric].centre(train)
        shares = np.bincount(train, minlength=self.n_classes) / len(train)
        return shares if self.costs is None else (shares @ self.costs).argmin()

    def constant_loss(self, train: Array, validation: Array) -> float:
        return self.loss(validation, np.repeat([self.constant_prediction(train)], len(validation), axis=0))


def bootstrap_weights(units: Array, draws: int, row_weights: Array | None = None) -> Iterator[Array]:
    """Yield batches of bootstrap draws, as counts of how often each prediction's unit was drawn, times its weight.

    The same units always get the same draws.
    """
    distinct, positions = np.unique(units, return_inverse=True)
    for counts in np.array_split(
        _draw_counts(len(distinct), draws), min(draws, draws * len(units) // CELLS_AT_ONCE + 1)
    ):
        drawn = counts[:, positions].astype(np.float64)
        yield drawn if row_weights is None else drawn * row_weights


@lru_cache(maxsize=2)
def _draw_counts(n: int, draws: int) -> Array:
    random = np.random.default_rng(0)
    return np.array([np.bincount(random.integers(n, size=n), minlength=n) for _ in range(draws)], dtype=np.uint8)


def _cost_matrix(costs: Costs, classes: list[str]) -> Array:
    """Return the costs as a matrix of true by predicted class. A mistake that is not listed costs 1."""
    matrix = 1 - np.eye(len(classes))
    for actual, by_call in costs.items():
        for called, cost in by_call.items():
            for name in (actual, called):
                if name not in classes:
                    raise OvertuneError(unknown_choice("class in `costs`", name, classes))
            matrix[classes.index(actual), classes.index(called)] = cost
    return matrix

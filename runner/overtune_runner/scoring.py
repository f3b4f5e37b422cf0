"""Losses of predictions: once, or under many weightings of the rows at a time, as a bootstrap needs.

A prediction is a label or a value per row, or a matrix with a score for each class.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from overtune_runner.aliases import Array
from overtune_runner.errors import OvertuneError, unknown
from overtune_runner.metrics import METRICS

# True class, then predicted class, then what that costs.
Costs = Mapping[str, Mapping[str, float]]
ERROR_DRAWS = 200
CELLS_AT_ONCE = 5_000_000
# Larger temporaries would be fetched from the kernel anew for each trial. Fewer draws would not repay the sort.
RANKED_CELLS, FEWEST_RANKED_DRAWS = 100_000, 50


@dataclass(frozen=True)
class Scorer:
    metric: str
    # 0 for regression.
    n_classes: int
    costs: Array | None = None

    @classmethod
    def of(cls, metric: str, classes: list[str], costs: Costs | None = None) -> "Scorer":
        return cls(metric, len(classes), _cost_matrix(costs or {}, classes) if metric == "cost" else None)

    @property
    def needs_scores(self) -> bool:
        return METRICS[self.metric].needs != "labels"

    def loss(self, truth: Array, predicted: Array) -> float:
        return float(self.weighted(truth, predicted, None))

    def all_losses(self, truth: Array, predicted: Array) -> dict[str, float]:
        """Under the scorer's metric, and under each other one that costs next to nothing."""
        losses = self._plain_losses(truth, predicted, None)
        if self.metric not in losses:
            losses[self.metric] = self.weighted(truth, predicted, None)
        return {name: float(loss) for name, loss in losses.items()}

    def weighted(self, truth: Array, predicted: Array, weights: Array | None) -> Any:
        """One loss for each row of `weights`, which says how often each prediction counts."""
        match self.metric:
            case "roc_auc":
                return 1 - _area_under_roc(truth, predicted, weights)
            case "log_loss":
                return _mean(-np.log(predicted[np.arange(len(truth)), truth].clip(np.spacing(1))), weights)
            case "brier":
                squares = ((predicted - (truth[:, None] == np.arange(self.n_classes))) ** 2).sum(axis=1)
                return _mean(squares, weights) / (2 if self.n_classes == 2 else 1)
            case "cost":
                assert self.costs is not None
                return _mean(self.costs[truth, _labels(predicted)], weights)
        return self._plain_losses(truth, predicted, weights)[self.metric]

    def standard_error(self, truth: Array, predicted: Array, units: Array | None = None) -> float:
        """By the bootstrap. Predictions with the same number in `units` are drawn together."""
        draws = bootstrap_weights(np.arange(len(truth)) if units is None else units, ERROR_DRAWS)
        return float(np.concatenate([self.weighted(truth, predicted, weights) for weights in draws]).std(ddof=1))

    def constant_prediction(self, train: Array) -> Any:
        """What ignores the features: the classes' shares, the cheapest class, or the target's centre."""
        if not self.n_classes:
            return np.median(train) if self.metric == "mae" else np.mean(train)
        shares = np.bincount(train, minlength=self.n_classes) / len(train)
        return shares if self.costs is None else (shares @ self.costs).argmin()

    def constant_loss(self, train: Array, validation: Array) -> float:
        return self.loss(validation, np.repeat([self.constant_prediction(train)], len(validation), axis=0))

    def _plain_losses(self, truth: Array, predicted: Array, weights: Array | None) -> dict[str, Any]:
        if self.n_classes:
            return _label_losses(truth, _labels(predicted), self.n_classes, weights)
        errors, centred = predicted - truth, truth - truth.mean()
        mse = _mean(errors * errors, weights)
        variance = _mean(centred * centred, weights) - _mean(centred, weights) ** 2
        return {
            "rmse": mse**0.5,
            "mae": _mean(np.abs(errors), weights),
            "mse": mse,
            "r2": np.where(variance > 0, mse / np.where(variance > 0, variance, 1), mse > 0),
        }


def bootstrap_weights(units: Array, draws: int) -> Iterator[Array]:
    """For some draws at a time, how often each prediction's unit was drawn. The same units get the same draws."""
    distinct, positions = np.unique(units, return_inverse=True)
    for counts in np.array_split(
        _draw_counts(len(distinct), draws), min(draws, draws * len(units) // CELLS_AT_ONCE + 1)
    ):
        yield counts[:, positions].astype(np.float64)


@lru_cache(maxsize=2)
def _draw_counts(n: int, draws: int) -> Array:
    random = np.random.default_rng(0)
    return np.array([np.bincount(random.integers(n, size=n), minlength=n) for _ in range(draws)], dtype=np.uint8)


def _labels(predicted: Array) -> Array:
    return predicted if predicted.ndim == 1 else predicted.argmax(axis=1)


def _mean(values: Array, weights: Array | None) -> Any:
    return values.mean() if weights is None else weights @ values / weights.sum(axis=1)


def _label_losses(truth: Array, predicted: Array, n_classes: int, weights: Array | None) -> dict[str, Any]:
    if weights is None:
        counts = np.bincount(truth * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, -1)
        hits, actual, called = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    else:
        is_actual, is_called = (labels[:, None] == np.arange(n_classes) for labels in (truth, predicted))
        hits, actual, called = np.split(weights @ np.hstack([is_actual & is_called, is_actual, is_called]), 3, axis=1)
    recall, total = hits / np.maximum(actual, 1), actual.sum(axis=-1)
    # Binary tasks score the second class; others average over the classes that occur.
    scored = np.array([False, True]) if n_classes == 2 else actual + called > 0

    def shortfall(by_class: Array, among: Array) -> Any:
        return 1 - (by_class * among).sum(axis=-1) / among.sum(axis=-1)

    return {
        "accuracy": (total - hits.sum(axis=-1)) / total,
        "balanced_accuracy": shortfall(recall, actual > 0),
        "precision": shortfall(hits / np.maximum(called, 1), scored),
        "recall": shortfall(recall, scored),
        "f1": shortfall(2 * hits / np.maximum(actual + called, 1), scored),
    }


def _area_under_roc(truth: Array, scores: Array, weights: Array | None) -> Any:
    """Each class against the rest, averaged over those that occur. It is a half where the rows have one class."""
    counts = np.ones(len(truth)) if weights is None else weights
    if counts.ndim == 2 and len(counts) > (step := max(RANKED_CELLS // len(truth), FEWEST_RANKED_DRAWS)):
        blocks = (counts[start : start + step] for start in range(0, len(counts), step))
        return np.concatenate([_area_under_roc(truth, scores, block) for block in blocks])
    areas, defined = [], []
    for label in [1] if scores.shape[1] == 2 else np.unique(truth):
        own = truth == label
        others = np.flatnonzero(~own)
        others = others[scores[others, label].argsort()]
        # The weight of the other rows up to each place in their order. A tie counts half.
        below = np.insert(counts[..., others].cumsum(axis=-1), 0, 0, axis=-1)
        first, last = (scores[others, label].searchsorted(scores[own, label], side) for side in ("left", "right"))
        pairs = counts[..., own].sum(axis=-1) * below[..., -1]
        areas.append((counts[..., own] * (below[..., first] + below[..., last])).sum(axis=-1) / 2 / pairs.clip(1))
        defined.append(pairs > 0)
    n_defined = np.sum(defined, axis=0)
    return np.where(n_defined > 0, np.sum(areas, axis=0) / n_defined.clip(1), 0.5)


def _cost_matrix(costs: Costs, classes: list[str]) -> Array:
    """A mistake that is not listed costs 1."""
    matrix = 1 - np.eye(len(classes))
    for actual, by_call in costs.items():
        for called, cost in by_call.items():
            for name in (actual, called):
                if name not in classes:
                    raise OvertuneError(unknown("class in `costs`", name, classes))
            matrix[classes.index(actual), classes.index(called)] = cost
    return matrix

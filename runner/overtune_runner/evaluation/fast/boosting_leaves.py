"""Gradient boosting's Newton step for all leaves of a tree at once. It rounds exactly as scikit-learn's loop does."""

from typing import Any

import numpy as np
from sklearn._loss.loss import ExponentialLoss, HalfBinomialLoss, HalfMultinomialLoss, HalfSquaredError

from overtune_runner.core.types import Array

# scikit-learn leaves a leaf at zero if its curvature is below this.
MIN_CURVATURE = 1e-150


def update_leaves(
    loss: Any,
    tree: Any,
    X: Array,
    y: Array,
    slopes: Array,
    raw_prediction: Array,
    weights: Array,
    is_drawn: Array,
    learning_rate: float,
    k: int,
) -> None:
    """Update all leaves of a tree and the raw predictions. Every row must have the same weight."""
    leaf_of_row, values = tree.apply(X), tree.value[:, 0, 0]
    if not isinstance(loss, HalfSquaredError):
        drawn = np.flatnonzero(is_drawn)
        rows = drawn[leaf_of_row[drawn].argsort(kind="stable")]
        counts = np.bincount(leaf_of_row[drawn])
        leaves = np.flatnonzero(counts)
        if isinstance(loss, HalfBinomialLoss | HalfMultinomialLoss | ExponentialLoss):
            values[leaves] = _newton_steps(loss, y[rows], slopes[rows], counts[leaves])
        else:
            residuals, ends = y[rows] - raw_prediction[rows, k], counts.cumsum().tolist()
            for leaf, count in zip(leaves.tolist(), counts[leaves].tolist(), strict=True):
                values[leaf] = loss.fit_intercept_only(residuals[ends[leaf] - count : ends[leaf]], np.ones(count))
    raw_prediction[:, k] += learning_rate * values[leaf_of_row]


def _newton_steps(loss: Any, y: Array, slopes: Array, counts: Array) -> Array:
    """Return each leaf's Newton step. The rows must be sorted by leaf."""
    probabilities = y - slopes
    is_exponential = isinstance(loss, ExponentialLoss)
    curvatures = np.where(y == 0, -slopes, slopes) if is_exponential else probabilities * (1 - probabilities)
    # With a zero in front of each leaf's rows, reduceat adds them in the same order as sum does.
    leaves = np.arange(len(counts))
    padded = np.zeros((2, len(y) + len(counts)))
    padded[:, np.arange(1, len(y) + 1) + leaves.repeat(counts)] = slopes, curvatures
    slope, curvature = np.add.reduceat(padded, counts.cumsum() - counts + leaves, axis=1) / counts
    if isinstance(loss, HalfMultinomialLoss):
        slope *= (loss.n_classes - 1) / loss.n_classes
    return np.asarray(
        np.divide(slope, curvature, out=np.zeros(len(counts)), where=~(np.abs(curvature) < MIN_CURVATURE))
    )

"""Gradient boosting's update of a tree's leaves, without a pass over all rows for each leaf."""

from typing import Any

import numpy as np
from sklearn._loss.loss import AbsoluteError, HuberLoss, PinballLoss
from sklearn.ensemble._gb import _update_terminal_regions

from overtune_runner.core.types import Array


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
    if not isinstance(loss, AbsoluteError | HuberLoss | PinballLoss):
        # Under the other losses, scikit-learn updates all leaves at once.
        _update_terminal_regions(loss, tree, X, y, slopes, raw_prediction, weights, is_drawn, learning_rate, k)
        return
    leaf_of_row, values, drawn = tree.apply(X), tree.value[:, 0, 0], np.flatnonzero(is_drawn)
    rows, counts = drawn[leaf_of_row[drawn].argsort(kind="stable")], np.bincount(leaf_of_row[drawn])
    residuals, ends, leaves = y[rows] - raw_prediction[rows, k], counts.cumsum().tolist(), np.flatnonzero(counts)
    for leaf, count in zip(leaves.tolist(), counts[leaves].tolist(), strict=True):
        values[leaf] = loss.fit_intercept_only(residuals[ends[leaf] - count : ends[leaf]], np.ones(count))
    raw_prediction[:, k] += learning_rate * values[leaf_of_row]

"""The metrics of predicted classes."""

from typing import Any

import numpy as np

from overtune_runner.core.metrics.base import Metric, Predictions
from overtune_runner.core.types import Array


def _error_rate(rows: Predictions) -> Any:
    correct, true, _ = rows.class_counts
    return (true.sum(axis=-1) - correct.sum(axis=-1)) / true.sum(axis=-1)


def _shortfall(rows: Predictions, denominators: Array, among: Array | None = None) -> Any:
    """Return 1 minus the mean, over classes, of the correct predictions' share of `denominators`."""
    correct, true, predicted = rows.class_counts
    if among is None:
        # A binary task scores the second class, and others average over the classes that occur.
        among = np.array([False, True]) if rows.n_classes == 2 else true + predicted > 0
    return 1 - (correct / np.where(denominators, denominators, 1) * among).sum(axis=-1) / among.sum(axis=-1)


ACCURACY = Metric("accuracy", _error_rate, higher_is_better=True, row_mean_power=1)
BALANCED_ACCURACY = Metric(
    "balanced accuracy", lambda rows: _shortfall(rows, true := rows.class_counts[1], true > 0), higher_is_better=True
)
PRECISION = Metric("precision", lambda rows: _shortfall(rows, rows.class_counts[2]), higher_is_better=True)
RECALL = Metric("recall", lambda rows: _shortfall(rows, rows.class_counts[1]), higher_is_better=True)
F1 = Metric("F1", lambda rows: _shortfall(rows, np.mean(rows.class_counts[1:], axis=0)), higher_is_better=True)
COST = Metric("cost", lambda rows: rows.mean(rows.costs[rows.truth, rows.labels]), needs="costs", row_mean_power=1)

"""The metrics of class probabilities or decision values."""

from typing import Any

import numpy as np

from overtune_runner.core.metrics.base import Metric, Predictions
from overtune_runner.core.types import Array

# Larger temporaries would be fetched from the kernel anew for each trial. Fewer draws would not repay the sort.
RANKED_CELLS, MIN_RANKED_DRAWS = 100_000, 50


def _log_loss(rows: Predictions) -> Any:
    return rows.mean(-np.log(rows.predicted[np.arange(len(rows.truth)), rows.truth].clip(np.spacing(1))))


def _brier_score(rows: Predictions) -> Any:
    squares = ((rows.predicted - (rows.truth[:, None] == np.arange(rows.n_classes))) ** 2).sum(axis=1)
    return rows.mean(squares) / (2 if rows.n_classes == 2 else 1)


def _area_under_roc(truth: Array, scores: Array, weights: Array | None) -> Any:
    """Return the one-vs-rest ROC AUC, averaged over the classes that occur. It is 0.5 if there is only one."""
    counts = np.ones(len(truth)) if weights is None else weights
    if counts.ndim == 2 and len(counts) > (step := max(RANKED_CELLS // len(truth), MIN_RANKED_DRAWS)):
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
        areas.append((counts[..., own] * (below[..., first] + below[..., last])).sum(axis=-1) / 2 / pairs.clip(1e-300))
        defined.append(pairs > 0)
    n_defined = np.sum(defined, axis=0)
    return np.where(n_defined > 0, np.sum(areas, axis=0) / n_defined.clip(1), 0.5)


def _average_precision(truth: Array, scores: Array, weights: Array | None) -> Any:
    """Return the one-vs-rest average precision, averaged over the classes that occur. It is 0 if there is none."""
    counts = np.ones(len(truth)) if weights is None else weights
    precisions, defined = [], []
    for label in [1] if scores.shape[1] == 2 else np.unique(truth):
        order = (-scores[:, label]).argsort()
        ranked, is_own, falling = counts[..., order], truth[order] == label, -scores[order, label]
        # Tied rows are called together, so each counts as the last of its tie.
        last = falling.searchsorted(falling[is_own], "right") - 1
        hits, called = ((ranked * part).cumsum(axis=-1)[..., last] for part in (is_own, 1))
        positives = ranked[..., is_own].sum(axis=-1)
        precisions.append((ranked[..., is_own] * hits / called.clip(1e-300)).sum(axis=-1) / positives.clip(1e-300))
        defined.append(positives > 0)
    return np.sum(precisions, axis=0) / np.sum(defined, axis=0).clip(1)


AVERAGE_PRECISION = Metric(
    "average precision",
    lambda rows: 1 - _average_precision(rows.truth, rows.predicted, rows.weights),
    True,
    needs="scores",
)
ROC_AUC = Metric(
    "ROC AUC", lambda rows: 1 - _area_under_roc(rows.truth, rows.predicted, rows.weights), True, needs="scores"
)
LOG_LOSS = Metric("log loss", _log_loss, needs="probabilities", row_mean_power=1, scorer_name="neg_log_loss")
BRIER = Metric("Brier score", _brier_score, needs="probabilities", row_mean_power=1, scorer_name="neg_brier_score")

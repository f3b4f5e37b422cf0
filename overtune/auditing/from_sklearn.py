"""Read a fitted scikit-learn search, with its folds and its validation predictions where they were kept."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse, stats
from sklearn.base import is_classifier, is_regressor

from overtune.auditing.searches import ForeignTrial, Search, finite
from overtune_runner.analysis.copies import copy_groups
from overtune_runner.analysis.tails import has_long_tails
from overtune_runner.core.errors import InvalidValueError
from overtune_runner.core.metrics import METRICS, metric_named
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.types import Array

Splits = list[tuple[Array, Array]]
# For each fold, what each of the estimator's methods returned.
Heard = list[dict[str, Any]]
# The check for copies reads a sample of the columns of a wider table.
COMPARED_COLUMNS = 200


def score_name(fitted: Any) -> str | None:
    """Return the name of the score that chose the winner, or None if no single one did."""
    if not fitted.multimetric_:
        return "score"
    return fitted.refit if isinstance(fitted.refit, str) else None


def read_fitted(fitted: Any) -> Search:
    if not hasattr(fitted, "cv_results_"):
        raise InvalidValueError("The search has not been fitted yet.")
    if (name := score_name(fitted)) is None:
        raise InvalidValueError("The search has several scores, and `refit` does not name the one that chose.")
    results = fitted.cv_results_
    folds = np.column_stack([results[f"split{fold}_test_{name}"] for fold in range(fitted.n_splits_)])
    budgets = results.get("n_resources", np.ones(len(folds)))
    trials = [
        ForeignTrial(config, finite(value), folds=own.tolist() if np.isfinite(own).all() else None, budget=budget)
        for config, value, own, budget in zip(
            results["params"], results[f"mean_test_{name}"], folds, budgets, strict=True
        )
    ]
    scoring = (
        fitted.scoring[name] if isinstance(fitted.scoring, dict) else name if fitted.multimetric_ else fitted.scoring
    )
    return Search(
        type(fitted).__name__,
        "scikit-learn",
        "maximize",
        trials,
        ordered=False,
        adaptive=False,
        metric=metric_named(scoring) if isinstance(scoring, str) else None,
        is_regression=is_regressor(fitted.estimator),
        follows_time="TimeSeries" in type(fitted.cv).__name__,
    )


def with_rows(search: Search, fitted: Any, X: Any, y: Any, groups: Any, splits: Splits, heard: list[Heard]) -> Search:
    """Add what the rows and the folds show. `heard` has an entry for each trial."""
    rows = np.concatenate([test for _, test in splits])
    y = None if y is None or sparse.issparse(y) else np.asarray(y)
    search = replace(
        search,
        independent_folds=len(splits) * len(np.unique(rows)) / len(rows),
        follows_time=len(splits) > 1 and all(train.max() < test.min() for train, test in splits),
        flaw="copies" if _splits_copies(X, y, splits[0]) else None,
    )
    if y is None or y.size != len(y):
        return search
    y, sizes = y.ravel(), [len(test) for _, test in splits]
    classes, truth = np.unique(y, return_inverse=True) if is_classifier(fitted.estimator) else (np.empty(0), y)
    truth = truth.astype(float) if search.is_regression else truth
    succeeded = [number for number, trial in enumerate(search.trials) if trial.succeeded]
    best = max(succeeded, key=lambda number: search.trials[number].value or 0)
    by_fold = [truth[test] for _, test in splits]
    if metric := _metric_of(search.trials[best].folds or [], heard[best], by_fold, classes):
        with suppress(KeyError, ValueError):  # The candidates are of different kinds, and one predicts in another way.
            trials = [
                replace(trial, predictions=_pooled(own, metric, classes, sizes)) if trial.succeeded else trial
                for trial, own in zip(search.trials, heard, strict=True)
            ]
            units = rows if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1].ravel()[rows]
            return replace(search, trials=trials, metric=metric, truth=truth[rows], n_classes=len(classes), units=units)
    if search.is_regression and has_long_tails(search.metric or "r2", truth, np.full(len(truth), np.median(truth))):
        return replace(search, flaw=search.flaw or "long_tails")
    return search


def _splits_copies(X: Any, y: Array | None, split: tuple[Array, Array]) -> bool:
    """Return whether a fold validates on the rows that it trains on, or on copies of them."""
    if np.isin(split[1], split[0]).any():
        return True
    try:
        cells = X.tocsr()[:, :COMPARED_COLUMNS].toarray() if sparse.issparse(X) else np.asarray(X)
        cells = cells.reshape(len(cells), -1)
        columns = [
            *cells[:, :: cells.shape[1] // COMPARED_COLUMNS + 1].T,
            *([] if y is None else y.reshape(len(y), -1).T),
        ]
        table = pl.DataFrame([column.astype(str) if column.dtype == object else column for column in columns])
    except TypeError, ValueError:  # The rows are not a table.
        return False
    groups = copy_groups(table)
    return groups is not None and bool(np.isin(groups[split[1]], groups[split[0]]).any())


def _metric_of(scores: list[float], heard: Heard, truths: list[Array], classes: Array) -> str | None:
    """Return the metric that gives these fold scores. A scorer's name would not show its options or row weights."""
    # On folds of one row, the RMSE is the absolute error, and its mean is the MAE.
    for name, metric in sorted(METRICS.items(), key=lambda pair: pair[0] == "rmse"):
        if metric.for_regression == bool(len(classes)) or metric.needs == "costs" or not heard:
            continue
        scorer, offset = Scorer(name, len(classes)), float(metric.higher_is_better)
        with suppress(KeyError, ValueError, IndexError), np.errstate(all="ignore"):
            if all(
                np.isclose(offset - scorer.loss(truth, _encoded(own, name, classes, len(truth))), score, 1e-6, 1e-12)
                for score, own, truth in zip(scores, heard, truths, strict=True)
            ):
                return name
    return None


def _encoded(heard: dict[str, Any], metric: str, classes: Array, n_rows: int) -> Array:
    if not len(classes):
        return np.asarray(heard["predict"], dtype=float).reshape(n_rows)
    if not METRICS[metric].needs_scores:
        return np.searchsorted(classes, np.asarray(heard["predict"]).reshape(n_rows))
    if METRICS[metric].needs != "scores" or len(classes) > 2:
        return np.asarray(heard["predict_proba"], dtype=float).reshape(n_rows, len(classes))
    # Each fold's model scores on a scale of its own, and ranks put them on one.
    scores = heard["predict_proba"][:, 1] if "predict_proba" in heard else heard["decision_function"]
    ranks = (stats.rankdata(scores).reshape(n_rows) - 0.5) / n_rows
    return np.column_stack([1 - ranks, ranks])


def _pooled(heard: Heard, metric: str, classes: Array, sizes: list[int]) -> Array:
    return np.concatenate([_encoded(own, metric, classes, size) for own, size in zip(heard, sizes, strict=True)])

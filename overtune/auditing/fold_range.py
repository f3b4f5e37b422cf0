"""A 90% range for a winner's true loss from the trials' fold losses alone. docs/audit.md describes the method."""

import math

from scipy import stats

from overtune.auditing.luck import noise_unit, selection_pressure
from overtune.auditing.searches import Search
from overtune_runner.analysis.estimators import Estimate, tibshirani_corrected
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.types import Array

# More folds than this are taken for repeats of five, unless there is one for each row.
MAX_DISJOINT_FOLDS, USUAL_FOLDS = 10, 5
# Folds share their training rows, so they differ less than independent samples would.
ERROR_INFLATION = 1.15
# Regression errors are skewed, so a few folds understate their spread more often.
REGRESSION_INFLATION = 1.25


def range_from_folds(fold_losses: Array, search: Search, metric: str | None, n_rows: int | None) -> Estimate:
    """`fold_losses` has a row for each trial, and the winner's comes first."""
    own, n_folds = fold_losses[0], fold_losses.shape[1]
    is_disjoint = n_folds <= MAX_DISJOINT_FOLDS or n_folds == n_rows
    independent = search.independent_folds or (n_folds if is_disjoint else USUAL_FOLDS)
    # In time order, the range is for one more period and not for the mean of many.
    share = 1 + 1 / n_folds if search.follows_time else 1 / independent
    error = ERROR_INFLATION * float(own.std(ddof=1)) * math.sqrt(share)
    error *= REGRESSION_INFLATION if search.is_regression or (metric and METRICS[metric].for_regression) else 1
    loss, estimate = float(own.mean()), tibshirani_corrected(fold_losses, 0)
    if n_folds > MAX_DISJOINT_FOLDS:
        # Among many small folds each has a lucky trial of its own, which would overstate the winner's luck.
        estimate = min(estimate, loss + selection_pressure(len(fold_losses)) * error)
    reach = float(stats.t.isf(0.05, n_folds - 1)) * error
    if metric and n_rows and METRICS[metric].is_rate:
        # A few folds can agree by chance.
        reach = max(reach, 1.645 * noise_unit(metric, estimate, n_rows))
    # The correction may be wholly wrong for trials that are alike, so the range covers the loss with and without it.
    return Estimate(estimate, loss - reach, estimate + reach)

"""The metrics of regression."""

from functools import partial
from typing import Any

import numpy as np

from overtune_runner.core.metrics.base import Metric, Predictions


def _squared_error(rows: Predictions) -> Any:
    return rows.mean(np.square(rows.predicted - rows.truth))


def _absolute_error(rows: Predictions) -> Any:
    return rows.mean(np.abs(rows.predicted - rows.truth))


def _logarithmic_error(rows: Predictions) -> Any:
    """A prediction below zero counts as zero, where scikit-learn would refuse it."""
    return rows.mean(np.square(np.log1p(rows.predicted.clip(0)) - np.log1p(rows.truth))) ** 0.5


def _unexplained_share(rows: Predictions) -> Any:
    error, centred = _squared_error(rows), rows.truth - rows.truth.mean()
    variance = rows.mean(centred * centred) - rows.mean(centred) ** 2
    return np.where(variance > 0, error / np.where(variance > 0, variance, 1), error > 0)


_error = partial(Metric, for_regression=True, unit_power=1, row_mean_power=1)
RMSE = _error(
    "RMSE", lambda rows: _squared_error(rows) ** 0.5, row_mean_power=2, scorer_name="neg_root_mean_squared_error"
)
MAE = _error("MAE", _absolute_error, centre=np.median, scorer_name="neg_mean_absolute_error")
MSE = _error("MSE", _squared_error, unit_power=2, scorer_name="neg_mean_squared_error")
RMSLE = Metric(
    "RMSLE",
    _logarithmic_error,
    for_regression=True,
    needs="logarithms",
    row_mean_power=2,
    centre=lambda values: np.expm1(np.log1p(values).mean()),
    scorer_name="neg_root_mean_squared_log_error",
)
R2 = Metric("R²", _unexplained_share, higher_is_better=True, for_regression=True)

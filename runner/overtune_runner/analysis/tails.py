"""Whether a few extreme rows decide a regression loss, so that the rows at hand say little about the next ones."""

import numpy as np

from overtune_runner.core.metrics import METRICS
from overtune_runner.core.types import Array

# A loss has long tails if its rows count as fewer than this many equal ones, and as under this share of their number.
MIN_EFFECTIVE_ROWS, MIN_EFFECTIVE_SHARE = 12, 0.08
LONG_TAILS = (
    "A few extreme values decide this loss, and new rows may hold larger ones. An interval needs a metric that they "
    "sway less, such as mae or rmsle, or many more rows."
)


def effective_rows(metric: str, truth: Array, predicted: Array) -> float:
    """Return Kish's effective number of rows: how many equal contributions would make the loss as steady as it is."""
    errors = np.abs(predicted - truth) ** (METRICS[metric].row_mean_power or 2)
    return float(errors.sum() ** 2 / squares) if (squares := (errors**2).sum()) else float(len(truth))


def has_long_tails(metric: str, truth: Array, predicted: Array) -> bool:
    if not METRICS[metric].for_regression:
        return False
    return effective_rows(metric, truth, predicted) < min(MIN_EFFECTIVE_ROWS, MIN_EFFECTIVE_SHARE * len(truth))

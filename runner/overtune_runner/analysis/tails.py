"""Whether a few extreme rows decide a regression loss, so that the rows at hand say little about the next ones."""

import numpy as np

from overtune_runner.core.metrics import METRICS
from overtune_runner.core.types import Array

# A loss has long tails if its rows count as fewer than this many equal ones, and as under this share of their number.
MIN_EFFECTIVE_ROWS, MIN_EFFECTIVE_SHARE = 6, 0.08
# A target this skewed, as prices are, has far larger values than a small sample shows. Its squared errors need more
# rows.
SKEWED, MIN_EFFECTIVE_SKEWED_ROWS = 1.3, 100
LONG_TAILS = (
    "Extreme values sway this loss, and new rows may hold larger ones. An interval needs a metric that they "
    "affect less, such as mae or rmsle, or many more rows."
)


def effective_rows(metric: str, truth: Array, predicted: Array) -> float:
    """Return Kish's effective number of rows: how many equal contributions would make the loss as steady as it is."""
    errors = np.abs(predicted - truth) ** (METRICS[metric].row_mean_power or 2)
    return float(errors.sum() ** 2 / squares) if (squares := (errors**2).sum()) else float(len(truth))


def has_long_tails(metric: str, truth: Array, predicted: Array) -> bool:
    if not METRICS[metric].for_regression:
        return False
    rows, centred = effective_rows(metric, truth, predicted), truth - truth.mean()
    is_skewed = abs((centred**3).mean()) > SKEWED * centred.std() ** 3
    if is_skewed and METRICS[metric].row_mean_power != 1 and metric != "rmsle" and rows < MIN_EFFECTIVE_SKEWED_ROWS:
        return True
    return rows < min(MIN_EFFECTIVE_ROWS, MIN_EFFECTIVE_SHARE * len(truth))

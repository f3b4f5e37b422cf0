"""The Yeo-Johnson transform, equal to SciPy's to the last bit, without its checks at every step."""

import numpy as np
from scipy.optimize import fminbound

from overtune_runner.core.types import Array

FLOAT = np.finfo(np.float64)


def transform(x: Array, power: Array | float) -> Array:
    return _from_logs(np.log1p(np.abs(x)), x < 0, power)


def _from_logs(logs: Array, negative: Array, power: Array | float) -> Array:
    exponent = np.where(negative, 2 - power, power)
    size = np.where(np.abs(exponent) < FLOAT.eps, logs, np.expm1(exponent * logs) / exponent)
    return np.where(negative, -size, size)


def best_power(x: Array) -> float:
    """Return the maximum-likelihood power, or 1 for a column that is constant up to rounding."""
    n, variance = len(x), x.var()
    if variance <= n * FLOAT.eps * variance + (n * x.mean() * FLOAT.eps) ** 2:
        return 1.0
    logs, negative = np.log1p(np.abs(x)), x < 0
    jacobian = np.sum(np.sign(x) * logs)

    def misfit(power: float) -> float:
        spread = _from_logs(logs, negative, power).var()
        likelihood = -n / 2 * np.log(spread) + (power - 1) * jacobian
        return float(-likelihood) if FLOAT.smallest_normal <= spread < np.inf else np.inf

    # The widest range in which the variance of values 20 times larger stays representable.
    log_span = np.log1p(20 * np.abs(x).max())
    low = (np.log(FLOAT.tiny) - np.log(FLOAT.eps)) / 2 / log_span
    high = (np.log(FLOAT.max) + np.log(FLOAT.eps)) / 2 / log_span
    if negative.all():
        low, high = 2 - high, 2 - low
    elif negative.any():
        low, high = max(2 - high, low), min(2 - low, high)
    return float(fminbound(misfit, low, high, xtol=1.48e-08))

"""The Yeo-Johnson transform, equal to SciPy's to the last bit, without its checks at every step."""

import math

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
    is_mixed, are_negative = negative.any() and not negative.all(), negative.all()

    def log_spread(power: float) -> float:
        exponent = 2 - power if are_negative else power
        if not is_mixed and abs(exponent) >= FLOAT.eps:
            return _log_variance(exponent * logs) - 2 * math.log(abs(exponent))
        spread = _from_logs(logs, negative, power).var()
        return float(np.log(spread)) if spread >= FLOAT.smallest_normal else -np.inf

    def misfit(power: float) -> float:
        likelihood = -n / 2 * log_spread(power) + (power - 1) * jacobian
        return float(-likelihood) if np.isfinite(likelihood) else np.inf

    # The widest range in which the variance of values 20 times larger stays representable.
    log_span = np.log1p(20 * np.abs(x).max())
    low = (np.log(FLOAT.tiny) - np.log(FLOAT.eps)) / 2 / log_span
    high = (np.log(FLOAT.max) + np.log(FLOAT.eps)) / 2 / log_span
    if negative.all():
        low, high = 2 - high, 2 - low
    elif negative.any():
        low, high = max(2 - high, low), min(2 - low, high)
    return float(fminbound(misfit, low, high, xtol=1.48e-08))


def _log_variance(logs: Array) -> float:
    """Return the logarithm of the variance of exp(logs), which itself could overflow."""
    log_mean = _log_sum(logs) - math.log(len(logs))
    larger = np.maximum(logs, log_mean)
    log_deviations = np.log1p(-np.exp(np.minimum(logs, log_mean) - larger)) + larger
    return _log_sum(2 * log_deviations) - math.log(len(logs))


def _log_sum(logs: Array) -> float:
    is_top = logs == (top := logs.max())
    rest, n_top = np.where(is_top, 0, np.exp(logs - top)).sum(), float(is_top.sum())
    return float(np.log1p(rest / n_top) + np.log(n_top) + top)

"""The tests, as functions of plain arrays. Where a test is undefined, it gives None."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np
from scipy import stats

from overtune_runner.core.types import Array

ALPHA = 0.05
EXACT_PAIRS = 7


@dataclass(frozen=True)
class Trend:
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None


def rising_trend(coefficients: Array) -> Trend:
    """One-sided t-test of one coefficient per run. Runs are independent; the trials of one run are not."""
    n = len(coefficients)
    if n < 2 or _constant(coefficients):
        return Trend(float(coefficients.mean()) if n else None)
    mean, error = float(coefficients.mean()), float(coefficients.std(ddof=1) / np.sqrt(n))
    margin = t_critical(n) * error
    return Trend(mean, mean - margin, mean + margin, float(stats.t.sf(mean / error, n - 1)))


@cache
def t_critical(n: int) -> float:
    """For a two-sided 95% interval of a mean of n values."""
    return float(stats.t.isf(ALPHA / 2, n - 1))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjusted p-values. An untested member counts towards the family's size."""
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, position) in enumerate(sorted((p, i) for i, p in enumerate(p_values) if p is not None)):
        adjusted[position] = highest = max(highest, min(1.0, p * (len(p_values) - rank)))
    return adjusted


def correlation_p(coefficient: float | None, n: int | None) -> float | None:
    """Two-sided, for Spearman's coefficient of n independent pairs."""
    if coefficient is None or not n or n < 3:
        return None
    t = abs(coefficient) * np.sqrt((n - 2) / max(1 - coefficient**2, 1e-300))
    return float(2 * stats.t.sf(t, n - 2))


def spearman(x: Array, y: Array) -> tuple[float | None, float | None]:
    """The coefficient and its two-sided p."""
    if len(x) < 3 or _constant(x) or _constant(y):
        return None, None
    first, second = (stats.zscore(stats.rankdata(values)) for values in (x, y))
    coefficient = float(first @ second) / len(x)
    if len(x) > EXACT_PAIRS:
        return coefficient, correlation_p(coefficient, len(x))
    # The t approximation would call any perfect ordering of three datasets certain.
    by_chance = np.array(list(permutations(second))) @ first / len(x)
    return coefficient, float(np.mean(np.abs(by_chance) >= abs(coefficient) - 1e-9))


def shapiro_p(sample: Array) -> float | None:
    return None if len(sample) < 3 or _constant(sample) else float(stats.shapiro(sample).pvalue)


def levene_and_anova(samples: list[Array]) -> tuple[float | None, float | None, float | None]:
    """Levene's p, and the F and p of a one-way ANOVA."""
    if len(samples) < 2 or min(map(len, samples)) < 2 or all(map(_constant, samples)):
        return None, None, None
    anova = stats.f_oneway(*samples)
    spreads_vary = not all(_constant(np.abs(sample - np.median(sample))) for sample in samples)
    levene = float(stats.levene(*samples).pvalue) if spreads_vary else None
    return levene, float(anova.statistic), float(anova.pvalue)


def friedman(losses: Array) -> tuple[float | None, float | None, float | None]:
    """For datasets by optimizers: Friedman's chi-squared, its p, and Nemenyi's critical difference."""
    n, k = losses.shape
    if n < 2 or k < 2:
        return None, None, None
    critical = _nemenyi(k) * float(np.sqrt(k * (k + 1) / (6 * n)))
    # This form allows for ties and, unlike SciPy's, for two optimizers.
    centred = stats.rankdata(losses, axis=1) - (k + 1) / 2
    if not centred.any():
        return None, None, critical
    statistic = float((k - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum())
    return statistic, float(stats.chi2.sf(statistic, k - 1)), critical


@cache
def _nemenyi(k: int) -> float:
    return float(stats.studentized_range.isf(ALPHA, k, np.inf) / np.sqrt(2))


def _constant(values: Array) -> bool:
    return bool(np.ptp(values) <= 1e-12 * max(1.0, np.abs(values).max()))

"""The tests, as functions of plain arrays. Where a test is undefined, it gives None."""

import math
from functools import cache
from itertools import permutations

import numpy as np
from scipy import stats

from overtune_runner.core.types import Array
from overtune_warehouse.statistics.inference import ALPHA

EXACT_PAIRS = 7
# Friedman's test counts every order of the ranks up to the first number, and draws the second number of them otherwise.
COUNTED_ORDERS, DRAWN_ORDERS = 300_000, 9999
# From this many datasets, the chi-squared distribution is close enough.
MANY_DATASETS = 20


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
    return statistic, _permutation_p(centred) if n < MANY_DATASETS else float(stats.chi2.sf(statistic, k - 1)), critical


def _permutation_p(ranks: Array) -> float:
    """Return the chance of rank sums that differ this much, if each dataset's ranks were dealt out at random."""
    (n, k), sums = ranks.shape, ranks[:1]
    if math.factorial(k) ** (n - 1) <= COUNTED_ORDERS:
        for row in ranks[1:]:
            sums = (sums[:, None] + np.array(list(permutations(row)))).reshape(-1, k)
    else:
        drawn = np.random.default_rng(0).permuted(np.tile(ranks, (DRAWN_ORDERS, 1, 1)), axis=2)
        sums = np.vstack([ranks.sum(axis=0), drawn.sum(axis=1)])
    return float(np.mean((sums**2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum() - 1e-9))


@cache
def _nemenyi(k: int) -> float:
    return float(stats.studentized_range.isf(ALPHA, k, np.inf) / np.sqrt(2))


def _constant(values: Array) -> bool:
    return bool(np.ptp(values) <= 1e-12 * max(1.0, np.abs(values).max()))

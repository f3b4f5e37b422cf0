"""With correlated trials and no true trend, how often does the verdict cry wolf?"""

import numpy as np
from scipy import signal, stats

from overtune_warehouse.statistics.statistical_tests import holm, rising_trend

SIMULATIONS, REPETITIONS, TRIALS = 2000, 10, 100


def coefficients(trend):
    """Each run has its own offset and slope, and neighbouring trials resemble each other."""
    random, shape = np.random.default_rng(0), (SIMULATIONS, REPETITIONS, 1)
    noise = signal.lfilter([1], [1, -0.8], random.normal(size=(SIMULATIONS, REPETITIONS, TRIALS)))
    moe = noise + random.normal(size=shape) + (random.normal(size=shape) + trend) * np.linspace(-1, 1, TRIALS)
    iteration = np.broadcast_to(np.arange(TRIALS), moe.shape)
    pooled = stats.pearsonr(*(stats.rankdata(a.reshape(SIMULATIONS, -1), axis=1) for a in (iteration, moe)), axis=1)
    return stats.pearsonr(iteration, stats.rankdata(moe, axis=2), axis=2).statistic, pooled


def test_the_false_positive_rate_is_nominal_where_the_pooled_tests_is_not():
    per_run, pooled = coefficients(trend=0)
    p_values = [rising_trend(row).p for row in per_run]
    assert 0.035 < np.mean(np.array(p_values) < 0.05) < 0.065
    any_in_family = [min(holm(p_values[start : start + 5])) < 0.05 for start in range(0, SIMULATIONS, 5)]
    assert 0.02 < np.mean(any_in_family) < 0.08
    assert np.mean((pooled.pvalue < 0.05) & (pooled.statistic > 0)) > 0.25


def test_a_true_trend_is_found():
    assert np.mean([rising_trend(row).p < 0.05 for row in coefficients(trend=1.5)[0][:200]]) > 0.9


def test_holm_on_a_worked_example():
    assert holm([0.01, None, 0.04, 0.015]) == [0.04, None, 0.08, 0.045]

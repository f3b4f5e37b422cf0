"""How often a verdict is wrong where nothing is true. `benchmarks.verdicts` runs many more cases."""

import numpy as np
import polars as pl
import pytest
from scipy import signal, stats

from benchmarks.verdicts import FIXED, World, compared, rates_on_one_dataset, rates_over_datasets, share, simulate_runs
from overtune_warehouse.statistics import statistical_tests
from overtune_warehouse.statistics.inference import holm
from overtune_warehouse.statistics.verdicts import by_group

SIMULATIONS, REPETITIONS, TRIALS = 2000, 10, 100


@pytest.mark.parametrize("rows", [750, 50_000])
def test_verdicts_on_one_dataset_are_seldom_wrong_and_find_a_planted_effect(rows):
    for verdict, (wrong, found) in rates_on_one_dataset(World(rows, 20, trials=6), 1000).items():
        assert wrong <= 0.07 and found > 0.5, verdict


def test_verdicts_over_datasets_are_seldom_wrong_and_find_a_planted_effect():
    for verdict, (wrong, found) in rates_over_datasets(World(750, 5, 6, trials=4), 1000, ranked=150).items():
        assert wrong <= 0.07 and found > 0.5, verdict


@pytest.mark.parametrize("repetitions", [10, 100])
def test_two_equally_good_classifiers_seldom_differ(repetitions):
    """Each is right on a tenth of the rows where the other is wrong. The counts are drawn as the splits draw them."""
    random, tables = np.random.default_rng(0), 2000
    counts = random.multinomial(750, [0.1, 0.1, 0.8], tables)
    tested = np.array([random.multivariate_hypergeometric(table, 300, repetitions) for table in counts]) / 300
    runs = simulate_runs(World(750, repetitions, **FIXED), tables, 0).with_columns(
        test_loss=0.1 + tested[..., :2].ravel()
    )
    assert share(compared(runs), pl.col("test_loss_diff_p") < 0.05) <= 0.07
    assert np.mean(stats.ttest_rel(tested[..., 0], tested[..., 1], axis=1).pvalue < 0.05) > 0.4


def verdicts_on(**columns):
    """Each column is simulations by repetitions, and each simulation is a study of its own."""
    study = np.repeat(np.arange(SIMULATIONS), REPETITIONS)
    nothing = dict.fromkeys(
        ("spearman", "selected_moe", "split_luck", "val_loss", "test_loss", "constant_loss"), np.nan
    )
    runs = pl.DataFrame({"group_id": study, "study": study} | nothing | {k: v.ravel() for k, v in columns.items()})
    return by_group(runs.fill_nan(None).with_columns(experiment=0, resampling=0, optimizer=0))


def coefficients(trend):
    """Each run has its own offset and slope, and neighbouring trials resemble each other."""
    random, shape = np.random.default_rng(0), (SIMULATIONS, REPETITIONS, 1)
    noise = signal.lfilter([1], [1, -0.8], random.normal(size=(SIMULATIONS, REPETITIONS, TRIALS)))
    moe = noise + random.normal(size=shape) + (random.normal(size=shape) + trend) * np.linspace(-1, 1, TRIALS)
    iteration = np.broadcast_to(np.arange(TRIALS), moe.shape)
    pooled = stats.pearsonr(*(stats.rankdata(a.reshape(SIMULATIONS, -1), axis=1) for a in (iteration, moe)), axis=1)
    return stats.pearsonr(iteration, stats.rankdata(moe, axis=2), axis=2).statistic, pooled


def test_the_trends_false_positive_rate_is_nominal_where_the_pooled_tests_is_not():
    per_run, pooled = coefficients(trend=0)
    assert 0.035 < verdicts_on(spearman=per_run)["adaptive"].mean() < 0.065
    assert np.mean((pooled.pvalue < 0.05) & (pooled.statistic > 0)) > 0.25
    assert verdicts_on(spearman=coefficients(trend=1.5)[0])["adaptive"].mean() > 0.9


@pytest.mark.parametrize(("test_loss", "least", "most"), [(0.45, 0.005, 0.07), (0.5, 0.9, 1)])
def test_a_gain_is_called_luck_only_if_clearly_over_half_is_gone(test_loss, least, most):
    noise = np.random.default_rng(0).normal(0, 0.03, (3, SIMULATIONS, REPETITIONS))
    found = verdicts_on(constant_loss=0.5 + noise[0], val_loss=0.4 + noise[1], test_loss=test_loss + noise[2])
    assert least <= found["mostly_luck"].mean() <= most


@pytest.mark.parametrize("datasets", [3, 7, 12, 45])
def test_a_correlation_over_datasets_is_seldom_found_in_noise(datasets):
    random = np.random.default_rng(0)
    classes = random.choice([2, 2, 2, 3, 4, 10], (600, datasets))
    p_values = [statistical_tests.spearman(one, random.normal(size=datasets))[1] or 1 for one in classes]
    assert np.mean(np.array(p_values) < 0.05) <= 0.07


def test_holm_on_a_worked_example():
    rows = pl.DataFrame({"p": [0.01, None, 0.04, 0.015, 0.3], "family": [1, 1, 1, 1, 2]})
    assert rows.select(holm(pl.col("p"), ["family"]))["p"].to_list() == [0.04, None, 0.08, 0.045, 0.3]

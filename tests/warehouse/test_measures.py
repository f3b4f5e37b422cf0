"""Each table against a computation in plain Python, NumPy or SciPy."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.synthetic import drifting_losses, fill_store
from overtune_runner.storage.store import Store
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.spec import Study
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.reading import SCHEMA_QUERY, Warehouse
from support import study_of

pytestmark = pytest.mark.xdist_group("measures")
NAN = np.nan
OPTIMIZERS = ["bo", "bo-tho", "random"]
CLASSIFIED = [31, 54, 6, 11]
SIZES = [{"name": "holdout", "reserve": 11000, "val_size": size} for size in (100, 500)]
RATES = ["bo-tho", {"name": "bo-tho", "noise_rate": 1}]
STUDY = Study(
    name="test",
    experiments=[
        {"name": name, "repetitions": 6, "iterations": 250 if name == "a" else 30, **settings}
        for name, settings in {
            "a": {"datasets": [*CLASSIFIED, 531]},
            "sizes": {"datasets": [151], "resampling": SIZES},
            "cv": {"datasets": [1590], "resampling": ["holdout", "cv"]},
            "noise": {"datasets": [37], "optimizers": RATES},
        }.items()
    ],
)


def built(folder, study, *losses):
    fill_store(Store(folder), study, *losses)
    build_warehouse(Store(folder))
    return Warehouse(Store(folder))


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    return built(tmp_path_factory.mktemp("store"), STUDY)


def one(warehouse, query):
    return warehouse.query(query).row(0, named=True) if len(warehouse.query(query)) == 1 else None


def losses_of(openml_id, optimizer, resampling="holdout"):
    """Validation and test losses, each repetitions by iterations."""
    wanted = (openml_id, optimizer, resampling)
    runs = [r for r in distinct_runs(STUDY)
            if (r.group.dataset.openml, r.group.optimizer.title, r.group.resampling.title) == wanted]  # fmt: skip
    val, test = np.array([drifting_losses(run) for run in runs]).swapaxes(0, 1)
    return val, np.where(np.isnan(val), NAN, test)


def incumbents(openml_id, optimizer, resampling="holdout", upto=None):
    """The incumbents' test losses and MOEs."""
    val, test = losses_of(openml_id, optimizer, resampling)
    best = (np.arange(len(val)), np.nanargmin(val[:, :upto], axis=1))
    return test[best], test[best] - val[best]


def t_test(values, allowance=0):
    """`allowance` times the values' variance is added to that of their mean, for the luck of the table itself."""
    values = np.asarray(values)
    widened = values.mean() + (values - values.mean()) * np.sqrt(1 + len(values) * allowance)
    return stats.ttest_1samp(widened, 0)


def interval(values, allowance=0):
    return tuple(t_test(values, allowance).confidence_interval())


def test_the_worked_example(tmp_path):
    example = np.array([0.30, 0.25, 0.27, 0.20]), np.array([0.32, 0.26, 0.22, 0.29])
    warehouse = built(tmp_path, study_of(datasets=[31], optimizers="bo", iterations=4), lambda run: example)
    progress = warehouse.query("FROM progress ORDER BY iteration")
    assert progress["incumbent"].to_list() == [1, 2, 2, 4]
    assert progress["relative_overtuning"][0] is None
    for table in (progress, warehouse.query("FROM runs")):
        measures = table.select("selected_moe", "regret", "overtuning", "relative_overtuning").row(-1)
        assert measures == pytest.approx((0.09, 0.07, 0.03, 0.5))
    row = one(warehouse, "FROM summary")
    assert row["test_loss_se"] is row["selected_moe_low"] is row["adaptive"] is None


def test_failures_ties_short_runs_and_constant_losses(tmp_path):
    made = {
        1: ([NAN, 0.3, NAN, 0.3], [NAN, 0.4, NAN, 0.1]),
        2: ([0.2, 0.2], [0.5, 0.5]),
        3: ([NAN] * 4, [NAN] * 4),
        4: ([0.3, 0.1, 0.4, 0.4], [0.3, NAN, 0.2, 1e200]),
    }
    study = study_of(datasets=[31], optimizers="bo", iterations=4, repetitions=5)
    warehouse = built(tmp_path, study, lambda run: (pair := made.get(run.repetition)) and tuple(np.array(pair)))
    runs = warehouse.query("SELECT incumbent, test_loss, spearman IS NULL FROM runs ORDER BY repetition").rows()
    assert runs == [(2, 0.4, False), (1, 0.5, True), (None, None, True), (2, None, False)]
    row = one(warehouse, "FROM summary")
    assert (row["repetitions"], row["failed_runs"], row["missing_runs"], row["failed_trials"]) == (2, 1, 1, 6)
    assert (row["val_loss"], row["test_loss"], row["selected_moe"]) == pytest.approx((0.25, 0.45, 0.2))
    curve = warehouse.query("FROM curves ORDER BY iteration")
    assert curve["selected_test_loss"].to_list() == pytest.approx([0.4, 0.45, 0.45, 0.45])
    assert one(warehouse, "FROM coverage")["missing_repetitions"] == [5]


def test_summary(warehouse):
    row = one(warehouse, "FROM summary WHERE openml_id = 531 AND optimizer = 'bo'")
    test, moe = incumbents(531, "bo")
    assert (row["test_loss"], row["test_loss_se"]) == pytest.approx((test.mean(), stats.sem(test)))
    assert (row["selected_moe_low"], row["selected_moe_high"]) == pytest.approx(interval(moe))
    all_val, all_test = losses_of(531, "bo")
    every = (all_test - all_val)[~np.isnan(all_val)]
    expected = every.mean(), np.median(every), stats.trim_mean(every, 0.1)
    assert (row["avg_moe"], row["median_moe"], row["trimmed_moe"]) == pytest.approx(expected)
    assert row["regret"] == pytest.approx(np.mean(test - np.nanmin(all_test, axis=1)))
    assert row["failed_trials"] == np.isnan(all_val).sum() > 0


def test_curves(warehouse):
    row = one(warehouse, "FROM curves WHERE openml_id = 31 AND optimizer = 'bo' AND iteration = 17")
    val, test = losses_of(31, "bo")
    selected_test, selected_moe = incumbents(31, "bo", upto=17)
    assert (row["avg_moe_low"], row["avg_moe_high"]) == pytest.approx(interval((test - val)[:, 16]))
    assert row["median_moe"] == pytest.approx(np.median((test - val)[:, 16]))
    assert (row["selected_moe_low"], row["selected_moe_high"]) == pytest.approx(interval(selected_moe))
    assert row["selected_test_loss"] == pytest.approx(selected_test.mean())
    assert row["best_test_loss"] == pytest.approx(np.nanmin(test[:, :17], axis=1).mean())


def test_the_trend_takes_the_repetition_as_its_unit(warehouse):
    rows = warehouse.query("FROM summary WHERE experiment = 'a' AND optimizer = 'bo' ORDER BY trend_p").to_dicts()
    for row in rows:
        val, test = losses_of(row["openml_id"], "bo")
        moe, iteration = np.round(test - val, 10), np.tile(np.arange(250), (6, 1))
        per_run = [stats.spearmanr(i, m, nan_policy="omit").statistic for i, m in zip(iteration, moe, strict=True)]
        pooled = stats.spearmanr(iteration.ravel(), moe.ravel(), nan_policy="omit")
        assert (row["spearman_low"], row["spearman_high"]) == pytest.approx(interval(per_run))
        assert row["trend_p"] == pytest.approx(stats.ttest_1samp(per_run, 0, alternative="greater").pvalue)
        assert (row["pooled_spearman"], np.log(row["pooled_p"])) == pytest.approx((pooled[0], np.log(pooled[1])))
    stepped = np.maximum.accumulate([row["trend_p"] * m for row, m in zip(rows, (5, 4, 3, 2, 1), strict=True)])
    assert [row["adaptive_p"] for row in rows] == pytest.approx(stepped)
    verdicts = warehouse.query("SELECT DISTINCT optimizer, adaptive FROM summary WHERE experiment = 'a'")
    assert set(verdicts.rows()) == {("bo", True), ("bo-tho", True), ("random", False)}


def test_paired_comparisons_and_the_adaptive_part(warehouse):
    (bo_test, bo_moe), (random_test, random_moe) = incumbents(54, "bo"), incumbents(54, "random")
    row = one(warehouse, "FROM comparisons WHERE (dataset, optimizer, baseline) = ('vehicle', 'bo', 'random')")
    assert row["test_loss_diff_p"] == pytest.approx(t_test(bo_test - random_test, 339 / 507).pvalue)
    assert row["moe_diff_p"] == pytest.approx(t_test(bo_moe - random_moe, 0.06 * 169 / 846).pvalue)
    row = one(warehouse, "FROM adaptive_parts WHERE (dataset, optimizer) = ('vehicle', 'bo')")
    assert (row["adaptive_part_low"], row["adaptive_part_high"]) == pytest.approx(
        interval(bo_moe - random_moe, 0.06 * 169 / 846)
    )
    assert (row["chance_part"], row["adaptive_share"]) == pytest.approx(
        (random_moe.mean(), 1 - random_moe.mean() / bo_moe.mean())
    )


def test_anova_and_its_assumptions(warehouse):
    samples = [incumbents(31, optimizer)[1] for optimizer in OPTIMIZERS]
    row = one(warehouse, "FROM anova WHERE dataset = 'credit-g' AND optimizer = 'bo'")
    expected = (stats.shapiro(samples[0]).pvalue, stats.levene(*samples).pvalue, stats.f_oneway(*samples).pvalue)
    assert (row["shapiro_p"], row["levene_p"], row["anova_p"]) == pytest.approx(expected)


def test_ranks_and_friedman(warehouse):
    means = np.array([[incumbents(d, o)[0].mean() for o in OPTIMIZERS] for d in [*CLASSIFIED, 531]])
    final = "FROM ranks WHERE experiment = 'a' AND iteration = 250 AND scope = $scope ORDER BY optimizer"
    for scope, rows in (("all", means), ("multiclass", means[1:4])):
        assert list(warehouse.query(final, scope=scope)["mean_rank"]) == pytest.approx(
            stats.rankdata(rows, axis=1).mean(axis=0)
        )
    exact = stats.permutation_test(
        means.T,
        lambda *x, axis: stats.friedmanchisquare(*x, axis=axis).statistic,
        permutation_type="samples",
        alternative="greater",
    )
    row = one(warehouse, "FROM friedman WHERE experiment = 'a' AND scope = 'all'")
    assert (row["friedman_statistic"], row["friedman_p"]) == pytest.approx((exact.statistic, exact.pvalue))
    # Demšar (2006) tabulates 2.343 for three methods.
    assert row["critical_difference"] == pytest.approx(2.343 * np.sqrt(12 / 30), abs=1e-3)


def test_the_final_rank_counts_an_optimizer_that_ended_early(tmp_path):
    def losses(run):
        falling = np.array([0.3, 0.3] if run.group.optimizer.name == "random" else [0.4, 0.4, 0.1])
        return falling, falling

    fill_store(Store(tmp_path), study_of(datasets=[31], optimizers=["random", "bo"], iterations=3), losses)
    build_warehouse(Store(tmp_path))
    ranks = Warehouse(Store(tmp_path)).query(
        "SELECT mean_rank FROM ranks WHERE (experiment, scope, optimizer) = ('main', 'all', 'bo') ORDER BY iteration"
    )
    assert ranks["mean_rank"].to_list() == [2, 2, 1]


def test_correlations_over_datasets(warehouse):
    moes = [incumbents(dataset, "bo")[1].mean() for dataset in CLASSIFIED]
    attainable = [1 - min(incumbents(dataset, o)[0].mean() for o in OPTIMIZERS) for dataset in CLASSIFIED]
    for factor, values in (("classes", [2, 4, 26, 3]), ("attainable_score", attainable)):
        where = f"(experiment, optimizer, factor, measure) = ('a', 'bo', '{factor}', 'selected_moe')"
        row = one(warehouse, f"FROM dataset_correlations WHERE {where}")
        exact = stats.permutation_test(
            [values],
            lambda x: abs(stats.spearmanr(x, moes).statistic),
            permutation_type="pairings",
            alternative="greater",
        )
        assert (row["correlation"], row["correlation_p"]) == pytest.approx(
            (stats.spearmanr(values, moes)[0], exact.pvalue)
        )


def test_resampling_and_noise_comparisons(warehouse):
    holdout, cv = incumbents(1590, "bo")[1], incumbents(1590, "bo", "cv10")[1]
    row = one(warehouse, "FROM cv_comparison WHERE optimizer = 'bo'")
    assert (row["moe_diff_low"], row["moe_diff_high"]) == pytest.approx(interval(cv - holdout, 0.06 * 1500 / 48842))
    assert row["moe_reduction"] == pytest.approx(1 - cv.mean() / holdout.mean())
    sizes = warehouse.query("FROM validation_sizes WHERE optimizer = 'bo' ORDER BY n_val")
    chance = [incumbents(151, "random", f"holdout-val{size}-reserve11000")[1].mean() for size in (100, 500)]
    assert sizes["chance_part"].to_list() == pytest.approx(chance)
    assert sorted(warehouse.query("FROM noise_rates")["noise_rate"]) == [0.25, 1]


def test_the_histogram_holds_every_trial_in_its_bin(warehouse):
    bins = warehouse.query(
        "FROM moe_histogram JOIN groups USING (group_id) "
        "WHERE openml_id = 531 AND optimizer = 'random' ORDER BY moe_from"
    )
    val, test = losses_of(531, "random")
    edges = [-np.inf, *bins["moe_from"][1:], np.inf]
    assert bins["trials"].to_list() == np.histogram((test - val)[~np.isnan(val)], edges)[0].tolist()


def test_the_publication_is_compared_only_under_its_own_settings(warehouse):
    check = warehouse.query("FROM publication_check")
    assert set(check["openml_id"]) == set(CLASSIFIED)
    row = check.filter(openml_id=31, optimizer="bo", measure="selected MOE").row(0, named=True)
    moe = incumbents(31, "bo")[1]
    error = np.sqrt(stats.sem(moe) ** 2 + (moe.std(ddof=1) / 10) ** 2 + 0.001**2 / 12)
    assert (row["published"], row["z"]) == pytest.approx((0.055, (moe.mean() - 0.055) / error))


def test_every_table_and_column_has_a_comment_and_no_value_is_nan(warehouse):
    schema = warehouse.query(SCHEMA_QUERY)
    assert {"runs", "trials", "curves", "summary", "progress"} < set(schema["table"])
    assert schema["comment"].null_count() == schema["table_comment"].null_count() == 0
    for table in set(schema["table"]):
        floats = warehouse.query(f"FROM {table}").select(pl.selectors.float().is_nan().any())
        assert not floats.to_numpy().any(), table

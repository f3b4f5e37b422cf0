"""`overtune import`, against a computation in plain pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from overtune_runner.storage.store import Store
from overtune_warehouse.reading import Warehouse
from support import SHARED, in_process, needs_shared, write_study

REAL = SHARED / "other-runs/mitigation-benchmark/results_post_hoc_surrogate.csv"
ROLES = "--dataset data --optimizer tuner --repetition seed --val val --test test"


def overtuning_of(trials, val="val", test="test"):
    best, incumbents = np.inf, []
    for one in trials.itertuples():
        if getattr(one, val) < best:
            best = getattr(one, val)
            incumbents.append(getattr(one, test))
    return incumbents[-1] - min(incumbents)


def made_up(datasets=("a", "b", "c"), seeds=(1, 2, 10), trials=12):
    index = pd.MultiIndex.from_product(
        [datasets, ["TPE", "random_search"], seeds, range(trials)], names=["data", "tuner", "seed", "iteration"]
    )
    values = np.random.default_rng(0).uniform(0.1, 0.4, (len(index), 2)).round(4)
    return pd.DataFrame(values, index, ["val", "test"]).reset_index()


def imported(folder, table, options=f"{ROLES} --direction minimize", code=0, **saving):
    table.to_csv(folder / "runs.csv", index=False, **saving)
    printed = in_process("import", "runs.csv", *options.split(), code=code, cwd=folder)
    return printed if code else Warehouse(Store(folder / "results"))


@needs_shared
@pytest.mark.parametrize("shuffled", [False, True])
def test_the_real_runs_have_the_overtuning_and_the_contrasts_of_a_plain_computation(shuffled, tmp_path):
    table = pd.read_csv(REAL)
    options = (
        "--run experiment_id --dataset dataset_id --optimizer optimizer --repetition repetition "
        "--resampling inner_split "
        "--val avg_val_score --test cv_ensembled_test_score --refit-test retrained_test_score --direction minimize"
    )
    warehouse = imported(tmp_path, table.sample(frac=1, random_state=0) if shuffled else table, options)
    runs = table.sort_values("iteration").groupby(["optimizer", "inner_split", "repetition"])
    for column, test in (("overtuning", "cv_ensembled_test_score"), ("refit_overtuning", "retrained_test_score")):
        expected = runs.apply(overtuning_of, "avg_val_score", test)
        found = warehouse.query(f"SELECT {column} FROM runs ORDER BY optimizer, resampling, repetition")
        assert found[column].to_list() == pytest.approx(expected.to_list(), abs=1e-15) and expected.sum() > 0
        for arm, differences in (
            ("smac", expected["smac", "holdout"] - expected["hebo", "holdout"]),
            ("hebo + cv", expected["hebo", "cv"] - expected["hebo", "holdout"]),
        ):
            (row,) = warehouse.query("FROM contrasts WHERE arm = $arm AND baseline = 'hebo'", arm=arm).to_dicts()
            assert (row["pairs"], row[f"{column}_diff"]) == (3, pytest.approx(differences.mean()))
            # What a trial costs under each resampling is unknown.
            assert row["equal_cost"] == (arm == "smac")


@needs_shared
def test_audit_points_to_an_import_that_works(tmp_path):
    scores = ["--val", "avg_val_score", "--test", "retrained_test_score", "--direction", "minimize"]
    refusal = in_process("audit", REAL, *scores, code=2, cwd=tmp_path)
    flags = refusal.partition("overtune import FILE")[2].split()
    printed = in_process("import", REAL, *flags, *scores[-2:], cwd=tmp_path)
    assert "Imported 12 runs of 3,000 trials" in printed and "In 9 of 12 runs" in printed
    assert "Does the optimizer change the overtuning?" in printed and "Does cross-validation help" in printed


def test_a_table_as_people_save_it_gives_the_same_runs(tmp_path):
    table, query = made_up(), "SELECT dataset, optimizer, repetition, overtuning FROM runs ORDER BY ALL"
    clean = imported(tmp_path, table).query(query)
    assert clean["overtuning"].to_list() == pytest.approx(table.groupby(["data", "tuner", "seed"]).apply(overtuning_of))
    scores = table.assign(val=100 * (1 - table.val), test=100 * (1 - table.test)).round(2).rename(columns=str.upper)
    options = f"{ROLES} --metric accuracy --direction maximize"
    german = imported(tmp_path, scores.sample(frac=1, random_state=0), options, sep=";", decimal=",").query(query)
    assert german.drop("overtuning").equals(clean.drop("overtuning"))
    assert german["overtuning"].to_list() == pytest.approx(clean["overtuning"].to_list())
    assert len(list((tmp_path / "results/packs").iterdir())) == 1


def test_intervals_allow_for_runs_that_split_the_same_rows(tmp_path):
    table = made_up(["a"], range(8))
    winners = table.loc[table.groupby(["tuner", "seed"]).val.idxmin()].set_index(["tuner", "seed"]).test
    differences, query = winners["TPE"] - winners["random_search"], "SELECT test_loss_diff_se FROM contrasts"
    for share, added in ((0, 0), (0.2, 0.25)):
        found = imported(tmp_path, table, f"{ROLES} --direction minimize --test-share {share}").query(query)
        assert found.to_series().to_list() == pytest.approx(
            [np.hypot(stats.sem(differences), differences.std() * added**0.5)] * 2
        )


def test_failed_pruned_and_unfinished_trials_never_win(tmp_path):
    states = ["COMPLETE", "PRUNED", "FAIL", "COMPLETE", "RUNNING", "COMPLETE"]
    table = pd.DataFrame({"number": range(6), "val": [0.5, 0.1, 0.1, None, 0.1, 0.4], "test": 0.3, "state": states})
    warehouse = imported(tmp_path, table.assign(params_depth=range(6)), "--val val --test test --direction minimize")
    trials = warehouse.query("SELECT status, incumbent, config FROM trials ORDER BY iteration")
    assert trials["status"].to_list() == ["ok", "stopped", "error", "error", "ok"]
    assert trials.row(-1) == ("ok", 5, '{"depth":5}')


def test_what_needs_missing_test_scores_is_unknown(tmp_path):
    table = made_up(["a"])
    runs = table.groupby(["tuner", "seed"]).val
    table = table.assign(
        refit=table.test.where(table.val == runs.transform("min")), test=table.test.where(table.val == runs.cummin())
    )
    warehouse = imported(tmp_path, table, f"{ROLES} --refit-test refit --direction minimize")
    found = warehouse.query("FROM runs ORDER BY optimizer, repetition")
    assert found["overtuning"].to_list() == pytest.approx(table.groupby(["tuner", "seed"]).apply(overtuning_of))
    assert (found["regret"].count(), found["refit_test_loss"].count()) == (0, 6)
    assert found.filter(found["incumbent"] > 1)["refit_overtuning"].count() == 0


def test_a_start_time_orders_rows_that_are_listed_newest_first(tmp_path):
    table = made_up(["a"])
    started = pd.Timestamp("2026-03-31 23:55", tz="UTC") + pd.to_timedelta(table.iteration * 61.5, "s")
    warehouse = imported(tmp_path, table.assign(start_time=started).drop(columns="iteration")[::-1])
    found = warehouse.query("SELECT overtuning FROM runs ORDER BY optimizer, repetition").to_series()
    assert found.to_list() == pytest.approx(table.groupby(["tuner", "seed"]).apply(overtuning_of))


def test_each_dataset_may_have_its_own_metric_and_unknown_ones_are_compared_as_shares(tmp_path):
    table = made_up().assign(metric=lambda rows: rows.data.map({"a": "auc", "b": "RMSE", "c": "kappa"}))
    warehouse = imported(tmp_path, table, f"{ROLES} --metric metric --direction maximize")
    found = warehouse.query(
        "SELECT metric, val_loss FROM runs WHERE optimizer = 'TPE' AND repetition = 3 ORDER BY dataset"
    )
    a, b, c = (own.val for _, own in table.query("tuner == 'TPE' and seed == 10").groupby("data"))
    assert found["metric"].to_list() == ["roc_auc", "rmse", "loss"]
    assert found["val_loss"].to_list() == pytest.approx([1 - a.max(), b.min(), -c.max()])
    assert warehouse.query("SELECT datasets, is_share FROM effects WHERE overall AND to_baseline").rows() == [(3, True)]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t, ROLES, "Give --direction"),
        (lambda t: t, ROLES.replace("tuner", "tunner"), "Did you mean 'tuner'?"),
        (lambda t: t, ROLES.replace("--repetition seed", ""), "They differ in seed."),
        (lambda t: pd.concat([t, t.tail(1)]), ROLES, "line 217 and line 218 have the same place"),
        (lambda t: t.drop(columns="iteration").sort_values("val"), ROLES, "sorted by score"),
        (lambda t: t.assign(data=t.data.where(t.index != 5)), ROLES, "line 7 has no 'data'"),
        (lambda t: t.assign(val=t.val.astype(str).where(t.index != 5, "oops")), ROLES, "line 7 has 'oops'"),
        (lambda t: t.assign(val=None), ROLES, "no trial has a score"),
        (lambda t: t.drop(columns="iteration").sort_values("test"), ROLES, "sorted by score"),
        (lambda t: t.assign(test=1 - t.test), ROLES, "Write them all in one form"),
        (lambda t: t.assign(val=t.val * np.where(t.tuner == "TPE", 100, 1)), ROLES, "Write them all in one form"),
        (lambda t: pd.concat([t, t.tail(1).assign(tuner="Total")]), ROLES, "line 218 is named 'Total'"),
        (lambda t: t.head(0), ROLES, "it has 0 trials"),
    ],
)
def test_a_bad_table_is_refused_and_stores_nothing(change, options, message, tmp_path):
    assert message in imported(tmp_path, change(made_up()), options, code=2)
    assert not list(tmp_path.rglob("*.parquet"))


def test_an_import_and_another_study_do_not_take_each_others_name(tmp_path):
    imported(tmp_path, made_up(["a"]))
    (tmp_path / "other.csv").write_bytes((tmp_path / "runs.csv").read_bytes())
    arguments = ("import", "other.csv", *ROLES.split(), "--direction", "minimize", "--name", "runs")
    assert "add --replace" in in_process(*arguments, code=2, cwd=tmp_path)
    study = write_study(tmp_path, name="runs", datasets=[{"builtin": "iris"}])
    assert "6 of its runs would leave" in in_process("stage", study, code=2, cwd=tmp_path)
    made_up(["a"], [1]).query("tuner == 'TPE'").to_csv(tmp_path / "one.csv")
    audit = ("audit", "one.csv", "--val", "val", "--direction", "minimize", "--store", "results", "--name", "runs")
    assert "Give another --name" in in_process(*audit, code=2, cwd=tmp_path)

"""Refits, outer folds, sizes as shares, and a metric for each dataset."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from sklearn.metrics import mean_squared_error, roc_auc_score
from sklearn.model_selection import train_test_split

import overtune
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.incumbents import with_incumbents
from overtune_runner.data.table import make_table
from overtune_runner.execution.run_job import run_job
from overtune_runner.resampling.holdout import Holdout
from overtune_runner.resampling.splitter import Turn
from overtune_runner.storage.store import Store
from overtune_runner.study.plan import plan_runs
from overtune_warehouse.reading import Warehouse
from support import in_process, job_on, messy_frame, study_of, write_study

pytestmark = pytest.mark.xdist_group("protocols")


def holdout(**options):
    return Holdout(name="holdout", **options)


@pytest.fixture(scope="module")
def refitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refit")
    study = write_study(
        folder,
        datasets=[{"builtin": "breast_cancer", "metric": "roc_auc"}, {"builtin": "diabetes"}],
        optimizers=["random"],
        learners=["Ridge", "DecisionTree", "KNeighbors"],
        resampling=[
            {"name": "holdout", "refit": True, "outer_folds": 2, "val_size": 0.1},
            {"name": "cv", "folds": 2, "refit": "incumbents", "outer_folds": 2},
        ],
        repetitions=3,
        iterations=8,
    )
    printed = in_process("run", study, "--jobs", 1, cwd=folder)
    return Warehouse(Store(folder / "results")), printed


def test_a_refits_test_loss_is_plain_scikit_learns(refitted):
    warehouse, _ = refitted
    rows = warehouse.query(
        """SELECT run_id, iteration, metric, t.refit_test_loss, n_rows FROM runs JOIN trials t USING (run_id)
           JOIN (SELECT group_id, n_rows FROM groups) USING (group_id) WHERE iteration = t.incumbent"""
    )
    assert len(rows) > 20 and set(rows["metric"]) == {"roc_auc", "rmse"}
    for run_id, iteration, metric, stored, n_rows in rows.rows():
        trial = overtune.replay(warehouse.store.location, run_id, iteration, refit=True)
        model, (X, y) = trial.pipeline.fit(*trial.train), trial.test
        assert len(trial.train[1]) + len(y) == n_rows
        if metric == "rmse":
            assert stored == pytest.approx(mean_squared_error(y, model.predict(X)) ** 0.5, rel=1e-12)
        else:
            scores = model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.decision_function(X)
            assert stored == pytest.approx(1 - roc_auc_score(y, scores), abs=1e-12)


def test_regret_and_overtuning_can_be_read_under_either_protocol(refitted):
    warehouse, printed = refitted
    for run in warehouse.query("FROM overtuning_runs").to_dicts():
        trials = warehouse.query("FROM trials WHERE run_id = $run ORDER BY iteration", run=run["run_id"])
        val = trials["val_loss"].fill_null(np.inf).to_numpy()
        test = trials["test_loss" if run["protocol"] == "search" else "refit_test_loss"].to_numpy()
        led = test[val < np.minimum.accumulate(np.append(np.inf, val[:-1]))]
        assert (run["overtuning"], run["gain"]) == pytest.approx((led[-1] - led.min(), led[0] - led.min()))
        if "cv" in run["arm"] and run["protocol"] == "refit":
            assert run["regret"] is None and np.isfinite(test).sum() == len(led)
        else:
            assert run["regret"] == pytest.approx(led[-1] - np.nanmin(test))
    assert len(warehouse.query("FROM overtuning_runs")) == 24
    assert "once its incumbents are refitted" in printed and "Change in overtuning after a refit" in printed


def test_an_export_keeps_the_refits(refitted, tmp_path):
    warehouse, _ = refitted
    in_process("export", "--store", warehouse.store.location, cwd=tmp_path)
    in_process("build", "--store", "export", cwd=tmp_path)
    query = "FROM overtuning_runs ORDER BY ALL"
    assert Warehouse(Store(tmp_path / "export")).query(query).equals(warehouse.query(query))


def test_the_worked_example_under_both_protocols():
    trials = pl.DataFrame(
        {
            "iteration": [1, 2, 3, 4],
            "val_loss": [0.30, 0.25, 0.27, 0.20],
            "test_loss": [0.32, 0.26, 0.22, 0.29],
            "refit_test_loss": [0.30, 0.28, 0.20, 0.33],
        }
    ).with_columns(fidelity=1.0, origin=pl.lit("random"))
    last = with_incumbents(trials).select("^(refit_)?(regret|overtuning|relative_overtuning)$").row(-1)
    assert last == pytest.approx((0.07, 0.03, 0.5, 0.13, 0.05, 2.5))


@pytest.mark.parametrize("resampling", [{"name": "holdout"}, {"name": "holdout", "reshuffle": True}])
def test_neither_a_refit_nor_the_test_labels_change_a_proposal(resampling, tmp_path):
    def search(refit, flip=False):
        settings = {"optimizers": "bo", "iterations": 12, "learners": ["Ridge", "DecisionTree"]}
        job = job_on(messy_frame("binary", rows=120), "binary", resampling=resampling | {"refit": refit}, **settings)
        test = replace(job.sample.test, y=1 - job.sample.test.y) if flip else job.sample.test
        return run_job(replace(job, sample=replace(job.sample, test=test)), tmp_path).trials

    plain, refit, flipped = search(False), search(True), search(True, flip=True)
    for trials in (refit, flipped):
        assert [(t.config, t.told_loss) for t in trials] == [(t.config, t.told_loss) for t in plain]
    assert "model" in {trial.origin for trial in plain} and not any(trial.refit for trial in plain)
    for one, other in zip(refit, flipped, strict=True):
        assert one.refit.test.mean == pytest.approx(1 - other.refit.test.mean)


@given(st.integers(60, 400), st.integers(2, 6), st.booleans(), st.sampled_from([None, "g"]), st.integers(0, 99))
def test_each_round_of_outer_folds_tests_every_row_once(n_rows, folds, stratify, group, seed):
    rows = np.arange(n_rows)
    frame = pl.DataFrame({"x": rows * 0.5, "g": rows // 3, "y": rows % 4 == 0})
    table, spec = make_table(frame, "data", "y", "classes", [], group), holdout(outer_folds=folds, stratify=stratify)
    splits = [table.split(spec, repetition, Turn(seed, repetition)) for repetition in range(1, 2 * folds + 1)]
    for one_round in (splits[:folds], splits[folds:]):
        assert sorted(np.concatenate([split.test for split in one_round])) == list(rows)
    assert set(splits[0].test) != set(splits[folds].test)
    for split in splits:
        assert sorted([*split.pool, *split.test]) == list(rows)
        assert not (group and set(split.pool // 3) & set(split.test // 3))
        assert group or not stratify or abs((split.test % 4 == 0).mean() - 0.25) <= 2 / len(split.test)


def test_outer_folds_in_time_train_on_the_past():
    frame = pl.DataFrame({"x": np.arange(200) % 7, "day": np.arange(200.0), "y": np.arange(200) % 2 == 0})
    table = make_table(frame, "data", "y", "classes", [], time="day")
    splits = [table.split(holdout(outer_folds=3, train_size=20, val_size=10), 0, Turn(0, n)) for n in (1, 2, 3)]
    assert [(split.test.min(), split.test.max()) for split in splits] == [(50, 99), (100, 149), (150, 199)]
    assert all(len(s.pool) == 30 and s.pool.max() < s.test.min() and (np.diff(s.pool) > 0).all() for s in splits)


@given(st.integers(50, 5000), st.integers(10, 60), st.integers(5, 30))
def test_shares_become_rows_as_in_scikit_learn(n_rows, train, val):
    parts = train_test_split(range(n_rows), train_size=train / 100, test_size=val / 100)
    sizes = holdout(train_size=train / 100, val_size=val / 100).sizes(n_rows)
    # scikit-learn can be a row off where the product is a whole number.
    assert sizes[:2] == pytest.approx(list(map(len, parts)), abs=int(0 in (n_rows * train % 100, n_rows * val % 100)))
    assert sum(sizes) == n_rows


def test_beside_an_outer_fold_a_size_that_is_not_set_takes_the_rest():
    options = [{}, {"val_size": 0.2}, {"train_size": 700}, {"train_size": 0.29, "val_size": 0.07}]
    assert [holdout(**one).sizes_beside(100, 900)[:2] for one in options] == [
        (600, 300),
        (720, 180),
        (700, 200),
        (261, 63),
    ]
    with pytest.raises(OvertuneError, match="only 900 lie outside a test fold"):
        holdout(train_size=900).sizes_beside(100, 900)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"val_size": 1.5}, "whole number of rows, or a share"),
        ({"val_size": 1.0}, "whole number of rows, or a share"),
        ({"val_size": "20%"}, "whole number of rows, or a share"),
        ({"train_size": 0}, "whole number of rows, or a share"),
        ({"train_size": 3}, "at least 4 rows"),
        ({"refit": "all"}, "true, false or incumbents"),
        ({"outer_folds": 3, "reserve": 100}, "both choose the test rows"),
    ],
)
def test_a_wrong_protocol_is_refused(options, message):
    with pytest.raises(ValidationError, match=message):
        holdout(**options)


def test_sizes_and_entries_that_cannot_be_meant_are_refused():
    with pytest.raises(OvertuneError, match="leaves only 1 to test on"):
        holdout(train_size=0.8).sizes(178)
    with pytest.raises(ValidationError, match="leave no rows to test on"):
        study_of(resampling={"name": "holdout", "train_size": 0.8, "val_size": 0.2})
    with pytest.raises(ValidationError, match="differ only in `refit`"):
        study_of(resampling=["holdout", {"name": "holdout", "refit": True, "label": "refitted"}])


def test_a_metric_gives_the_same_run_wherever_it_is_set():
    own = plan_runs(study_of(datasets=[{"openml": 31, "metric": "roc_auc"}, 37], metric="brier", optimizers="bo"))
    alone = [
        plan_runs(study_of(datasets=[n], metric=m, optimizers="bo"))[0] for n, m in ((31, "roc_auc"), (37, "brier"))
    ]
    assert [(run.id, run.group.predictions) for run in own] == [(run.id, "scores") for run in alone]
    (by_task,) = plan_runs(study_of(metric={"binary": "roc_auc", "multiclass": "log_loss"}, optimizers="bo"))
    assert list(map(by_task.group.metric_for, ("binary", "multiclass", "regression"))) == [
        "roc_auc",
        "log_loss",
        "rmse",
    ]


def test_a_file_with_two_metrics_in_one_experiment_is_refused(tmp_path):
    messy_frame("binary").write_csv(tmp_path / "a.csv")
    study = write_study(tmp_path, datasets=[{"path": "a.csv", "target": "y", "metric": m} for m in ("f1", "brier")])
    assert "a.csv is listed with two metrics" in in_process("plan", study, code=2, cwd=tmp_path)

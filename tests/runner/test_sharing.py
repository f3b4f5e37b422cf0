"""Runs that fit the same models fit them once, and give the same traces as if each had run alone."""

from unittest.mock import Mock

import pytest

from overtune_runner.execution.scheduler import execute
from overtune_runner.execution.sharing import RunQueue
from overtune_runner.execution.staging import stage_study
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import read_trace
from overtune_runner.study.bundles import bundle_runs
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.reading import read_study
from overtune_runner.study.replacement import Staging
from overtune_runner.study.shards import cut_shards
from support import messy_frame, stored_results, study_of, write_study


def sizes(**options):
    return [{"name": "holdout", "train_size": 100, "reserve": 220, "val_size": n, **options} for n in (20, 120, 50)]


@pytest.mark.parametrize(("task", "kept"), [("multiclass", "scores"), ("regression", "labels")])
@pytest.mark.slow
def test_validation_sizes_share_their_fits_and_keep_their_results(task, kept, tmp_path, monkeypatch):
    messy_frame(task).write_parquet(tmp_path / "data.parquet")
    settings = {"resampling": sizes(), "repetitions": 1, "iterations": 12, "predictions": kept}
    settings["learners"] = ["Ridge", "KNeighbors", "DecisionTree"]
    kind = "regression" if task == "regression" else "classification"
    study = read_study(
        write_study(tmp_path, datasets={"path": "data.parquet", "target": "y", "task": kind}, **settings)
    )
    runs, together, alone = distinct_runs(study), Store(tmp_path / "together"), Store(tmp_path / "alone")
    for store in (together, alone):
        stage_study(store, study, Staging(), print, print)
    for shard in cut_shards(runs, 5):
        execute(together, shard, 1, Mock())
    monkeypatch.setattr("overtune_runner.execution.sharing.bundle_runs", lambda runs: [[run] for run in runs])
    execute(alone, runs, 1, Mock())
    assert stored_results(tmp_path / "together") == stored_results(tmp_path / "alone")
    for run in runs:
        trace = read_trace(together, run.id)
        blind = {t["iteration"] for t in trace.trials.to_pylist() if t["origin"] != "model" and not t["error"]}
        is_first = run.group.resampling.val_size == 120 and run.group.optimizer.name != "bo-tho"
        assert blind and (
            not trace.header["reused_iterations"] if is_first else blind <= set(trace.header["reused_iterations"])
        )
        assert not read_trace(alone, run.id).header["reused_iterations"]


@pytest.mark.parametrize(
    "settings",
    [
        {"resampling": sizes(reserve=None)},
        {"resampling": sizes(repeats=2)},
        {"resampling": sizes(reshuffle=True)},
        {"resampling": sizes(selection="set")},
        {"resampling": sizes(name="cv")},
        {"resampling": sizes(), "datasets": {"path": "a.csv", "target": "y", "group": "g"}},
        {"resampling": sizes(), "datasets": {"path": "a.csv", "target": "y", "time": "t"}},
        {"resampling": {"name": "cv", "racing": "aggressive"}, "optimizers": ["bo", "bo-tho"]},
        {"optimizers": ["bo", {"name": "bo", "thresholdout": "adaptive"}]},
    ],
)
def test_runs_whose_models_or_measures_differ_share_nothing(settings):
    assert {len(bundle) for bundle in bundle_runs(distinct_runs(study_of(**{"optimizers": "random"} | settings)))} == {
        1
    }


def test_no_worker_waits_for_a_bundles_first_run_and_a_crash_strands_no_run():
    runs = distinct_runs(study_of(optimizers="random", resampling=sizes()))
    queue = RunQueue(runs)
    first, second = queue.take(), queue.take()
    queue.release(first, None)
    assert first.run.group.resampling.val_size == 120
    assert {first.run.id, second.run.id, queue.take().run.id} == {run.id for run in runs} and queue.take() is None

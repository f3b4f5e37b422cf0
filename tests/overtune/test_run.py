"""`overtune run` as a user starts it, with real processes and signals."""

import json
import os
import re
import shutil
import signal
import subprocess
from functools import partial

import numpy as np
import polars as pl
import psutil
import pytest
from sklearn.metrics import accuracy_score, root_mean_squared_error

import overtune as api
from overtune_runner.storage.store import Store
from support import COMMAND, ROOT, messy_frame, overtune, stored_results, wait_until, write_study

pytestmark = pytest.mark.xdist_group("run")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    messy_frame("regression", rows=80).rename({"normal": 'a"; DROP TABLE trials; --'}).write_csv(folder / "mine.csv")
    return write_study(
        folder,
        repetitions=2,
        experiments=[
            {"name": "one", "datasets": [{"builtin": "iris"}], "iterations": 24},
            {
                "name": "two",
                "datasets": [{"path": "mine.csv", "target": "y", "name": "=1+1 [b]x"}],
                "optimizers": ["random"],
                "resampling": [{"name": "cv", "folds": 3}],
                "iterations": 5,
            },
        ],
    )


@pytest.fixture(scope="module")
def first(study):
    return overtune("run", study, "--jobs", 2, cwd=study.parent, PYTHONHASHSEED="1")


@pytest.fixture(scope="module")
def store(study, first):
    return study.parent / "results"


def sql(query, store):
    return json.loads(overtune("sql", query, "--store", store, "--format", "json").stdout)


def test_the_findings_are_printed_in_words_and_without_warnings(first, store):
    row = sql("FROM summary WHERE dataset = 'iris' AND optimizer = 'bo'", store)[0]
    header, val, test = (
        re.split(r"  +", next(line for line in first.stdout.splitlines() if re.match(start, line)))
        for start in ("Dataset", r"iris \(accuracy\) +Validation", r"iris \(accuracy\) +Test")
    )
    assert val[header.index("bo")] == f"{1 - row['val_loss']:.3f}"
    assert test[header.index("bo")].startswith(f"{1 - row['test_loss']:.3f} ± ")
    assert "=1+1 [b]x (RMSE)" in first.stdout
    assert "warning" not in (first.stdout + first.stderr).lower()


@pytest.mark.slow
def test_replay_gives_the_recorded_losses(store):
    trials = sql("FROM trials t JOIN runs r USING (run_id) SELECT t.*, r.metric WHERE iteration % 5 = 2", store)
    assert {trial["metric"] for trial in trials} == {"accuracy", "rmse"}
    for trial in trials:
        folds, losses = ([None] if trial["metric"] == "accuracy" else range(3)), []
        loss = root_mean_squared_error if trial["metric"] == "rmse" else lambda y, p: 1 - accuracy_score(y, p)
        for fold in folds:
            replay = api.replay(store, trial["run_id"], trial["iteration"], fold=fold)
            replay.pipeline.fit(*replay.train)
            losses.append([loss(y, replay.pipeline.predict(X)) for X, y in (replay.train, replay.val, replay.test)])
        recorded = [trial["train_loss"], trial["val_loss"], trial["test_loss"]]
        assert np.mean(losses, axis=0) == pytest.approx(recorded, abs=1e-6)


def test_replay_explains_a_wrong_request(store):
    run_id = sql("FROM runs WHERE experiment = 'two'", store)[0]["run_id"]
    for arguments, words in ((("absent", 1), "no run"), ((run_id, 6), "from 1 to 5"), ((run_id, 1), "`fold`")):
        with pytest.raises(api.OvertuneError, match=words):
            api.replay(store, *arguments)


def test_stored_predictions_give_the_validation_loss(store):
    run_id = sql("FROM runs WHERE optimizer = 'bo-tho'", store)[0]["run_id"]
    truth, *predicted = map(np.array, pl.read_parquet(store / f"predictions/labels/{run_id}.parquet")["values"])
    losses = pl.read_parquet(store / f"traces/{run_id}.parquet")["val_loss"].drop_nulls()
    assert [(labels != truth).mean() for labels in predicted] == pytest.approx(losses.to_list())


@pytest.mark.slow
def test_traces_are_the_same_for_any_jobs_shards_and_hash_seed(study, store, tmp_path):
    overtune("stage", study, "--store", tmp_path)
    # Backwards, so that bo-tho cannot reuse bo's trials as it did in the first run.
    for shard in (3, 2, 1):
        overtune("run", study, "--store", tmp_path, "--shard", f"{shard}/3", "--jobs", 1, PYTHONHASHSEED=f"{shard}7")
    assert len(stored_results(store)) == 16
    assert stored_results(tmp_path) == stored_results(store)
    assert not (tmp_path / "warehouse.duckdb").exists()


@pytest.mark.slow
def test_a_killed_study_resumes_to_the_same_traces(study, store, tmp_path):
    def traces():
        return len(list(tmp_path.glob("traces/*.parquet")))

    for number, code in ((signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)):
        before = traces()
        command = [*COMMAND, "run", study, "--store", tmp_path, "--jobs", "1"]
        # A shell starts its background jobs with Ctrl-C ignored, and children inherit that.
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, preexec_fn=heed)
        wait_until(lambda before=before: traces() > before)
        workers = psutil.Process(process.pid).children()
        os.killpg(process.pid, number)
        errors = process.communicate()[1]
        assert process.returncode == code and "Traceback" not in errors
        assert number == signal.SIGKILL or "the same command resumes" in errors
        assert len(workers) == 1
        wait_until(lambda workers=workers: not any(map(is_alive, workers)))
    assert traces() < 8
    assert "Missing: " in overtune("status", study, "--store", tmp_path, "--check", code=3).stdout
    overtune("run", study, "--store", tmp_path)
    assert stored_results(tmp_path) == stored_results(store)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_a_damaged_trace_is_named_and_redone(study, store, tmp_path):
    shutil.copytree(store, tmp_path, dirs_exist_ok=True)
    victim = min(tmp_path.glob("traces/*"))
    victim.write_bytes(victim.read_bytes()[:1000])
    assert victim.name in overtune("build", "--store", tmp_path).stderr
    assert "Running 1 on" in overtune("run", study, "--store", tmp_path).stderr
    assert stored_results(tmp_path) == stored_results(store)


@pytest.mark.slow
def test_the_same_study_on_s3_and_no_credential_in_it(study, store, bucket):
    done, stored = overtune("run", study, "--store", bucket, "--repetitions", 1), Store(bucket)
    everything = b"".join(map(stored.read, stored.versions(""))) + (done.stdout + done.stderr).encode()
    assert b"iris" in everything
    assert not any(os.environ[name].encode() in everything for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"))
    assert len(stored_results(bucket)) == 8 and stored_results(bucket).items() <= stored_results(store).items()
    query = "SELECT run_id, selected_moe FROM runs WHERE repetition = 1 ORDER BY ALL"
    assert sql(query, bucket) == sql(query, store)


def test_sql_formats_and_errors(store):
    query = "SELECT DISTINCT dataset, -1.5 AS n FROM runs ORDER BY 1"
    assert (
        overtune("sql", query, "--store", store, "--format", "csv").stdout == "dataset,n\n'=1+1 [b]x,-1.5\niris,-1.5\n"
    )
    assert "=1+1 [b]x" in overtune("sql", query, "--store", store).stdout
    in_parts = " UNION ALL ".join(f"SELECT 'part{n}' FROM trials GROUP BY iteration % 3" for n in range(4))
    assert overtune("sql", in_parts, "--store", store).stdout.count("\npart") == 12
    assert "summary" in overtune("sql", "FROM sumary", "--store", store, code=2).stderr
    assert "read-only" in overtune("sql", "DROP TABLE trials", "--store", store, code=2).stderr


@pytest.mark.slow
def test_a_run_in_which_every_trial_fails_says_so(tmp_path):
    pl.DataFrame({"x": [1.0] + [None] * 39, "y": ["a", "b"] * 20}).write_csv(tmp_path / "d.csv")
    settings = {"optimizers": ["random"], "resampling": [{"name": "cv", "folds": 24}], "repetitions": 1}
    study = write_study(tmp_path, datasets=[{"path": "d.csv", "target": "y"}], iterations=3, **settings)
    assert (
        "most often with: ValueError: Found array with 0 feature(s)"
        in overtune("run", study, cwd=tmp_path, code=3).stdout
    )
    row = sql("FROM summary", tmp_path / "results")[0]
    assert (row["repetitions"], row["failed_runs"], row["test_loss"]) == (0, 1, None)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"optimizers": ["radnom"]}, "Did you mean 'random'?"),
        ({"metric": "mae"}, "`metric` is mae, but the task is multiclass"),
    ],
)
def test_a_mistake_stops_the_study_before_any_run(tmp_path, settings, words):
    study = write_study(tmp_path, datasets=[{"builtin": "iris"}], **settings)
    assert words in overtune("run", study, cwd=tmp_path, code=2).stderr
    assert not (tmp_path / "results/traces").exists()


def test_plan_needs_no_data_and_writes_nothing(tmp_path):
    printed = overtune("plan", ROOT / "studies/full.yaml", cwd=tmp_path).stdout
    assert "28,800 runs, 9.9 million fits" in printed and "core-hours" in printed
    assert not list(tmp_path.iterdir())

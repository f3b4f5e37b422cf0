"""Odd searches and odd machines, through the command line."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import polars as pl
import psutil
import pytest

from benchmarks.synthetic import fill_store, write_traces
from overtune_runner.storage.store import Store
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.reading import read_study
from overtune_runner.study.shards import cut_shards
from overtune_warehouse.reading import Warehouse
from support import COMMAND, in_process, overtune, stored_results, write_study

MEMORY_CAP = 700_000_000
PROBLEMS = """
import math
from ConfigSpace import ConfigurationSpace
from threadpoolctl import threadpool_info
import overtune

def odd(config, fidelity, seed):
    loss = [math.nan, 0.3, math.inf, 0.2][int(config["x"] * 3.999)]
    return loss, loss

ODD = overtune.Benchmark(ConfigurationSpace({"x": (0.0, 1.0)}), odd)
SIX = overtune.Benchmark(ConfigurationSpace({"a": [1, 2, 3], "b": [1, 2]}), lambda c, *_: (c["a"] / 9, c["b"] / 9))
THREADS = overtune.Benchmark(SIX.space, lambda *_: [max(pool["num_threads"] for pool in threadpool_info())] * 2)
"""


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    (folder / "problems.py").write_text(PROBLEMS)
    datasets = [{"problem": f"problems.py:{name}"} for name in ("ODD", "SIX", "THREADS")]
    study = write_study(folder, datasets=datasets, optimizers=["random", "bo", "tpe"], iterations=50, repetitions=1)
    overtune("run", study, cwd=folder, OMP_NUM_THREADS="8", OPENBLAS_NUM_THREADS="8")
    return Warehouse(Store(folder / "results"))


@pytest.mark.slow
@pytest.mark.xdist_group("odd")
class TestOddProblems:
    def test_losses_that_are_not_finite_never_win_nor_poison_the_surrogate(self, odd):
        assert odd.query("SELECT DISTINCT val_loss, failed_trials > 0 FROM runs WHERE dataset = 'ODD'").rows() == [
            (0.2, True)
        ]
        proposed = odd.query(
            """SELECT avg((t.val_loss IS NOT DISTINCT FROM 0.2)::INTEGER) AS best FROM trials t JOIN runs USING (run_id)
               WHERE dataset = 'ODD' AND origin = 'model' GROUP BY optimizer"""
        )
        assert len(proposed) == 2 and proposed["best"].min() > 0.35  # A quarter is chance.

    def test_six_configurations_end_a_budget_of_fifty_with_the_reason(self, odd):
        assert set(odd.query("SELECT trials, stop_reason FROM runs WHERE dataset = 'SIX'").rows()) == {
            (6, "space exhausted")
        }
        assert odd.query("SELECT max(iteration), min(val_loss) FROM curves WHERE dataset = 'SIX'").row(0) == (6, 1 / 9)

    def test_each_worker_has_one_blas_thread(self, odd):
        assert odd.query("SELECT DISTINCT val_loss FROM runs WHERE dataset = 'THREADS'").rows() == [(1,)]


@pytest.mark.skipif(sys.platform != "linux", reason="quotas are Linux's")
@pytest.mark.parametrize(("flags", "workers"), [([], 3), (["--jobs", 5], 5)])
def test_run_follows_a_quota_of_three_cores_on_a_host_of_64_unless_told(flags, workers, monkeypatch, tmp_path):
    quota, real_open, exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists
    (tmp_path / "cpu.max").write_text("300000 100000\n")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)))
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota or exists(path))
    monkeypatch.setattr(
        "builtins.open", lambda path, *a, **k: real_open(tmp_path / "cpu.max" if path == quota else path, *a, **k)
    )
    started = []
    monkeypatch.setattr("overtune.cli.run.execute", lambda store, runs, jobs, progress: started.append(jobs))
    study = write_study(tmp_path, datasets={"builtin": "iris"}, optimizers="random", repetitions=8)
    # No run is executed, so the study ends incomplete.
    said = in_process("run", study, "--shard", "1/1", *flags, code=3, cwd=tmp_path)
    assert started == [workers] and f"Running 8 on {workers} workers" in said


@pytest.mark.slow
def test_one_hot_encoding_50000_texts_costs_only_those_trials(tmp_path):
    x = np.random.default_rng(0).normal(size=50_000)
    pl.DataFrame({"x": x, "text": [f"t{i}" for i in range(len(x))], "y": x > 0}).write_csv(tmp_path / "d.csv")
    settings = {"optimizers": "random", "learners": ["GaussianNB"], "repetitions": 1, "iterations": 4, "seed": 1}
    resampling, limits = {"name": "holdout", "train_size": 40_000}, {"trial_memory": "400MB"}
    study = write_study(
        tmp_path,
        datasets={"path": "d.csv", "target": "y", "keep": ["text"]},
        resampling=resampling,
        limits=limits,
        **settings,
    )
    overtune("run", study, cwd=tmp_path)
    trials = Warehouse(Store(tmp_path / "results")).query("SELECT DISTINCT config ->> 'encoder', status FROM trials")
    assert set(trials.rows()) == {("OneHotEncoder", "memory"), ("OrdinalEncoder", "ok")}


@pytest.mark.slow
def test_250_trials_on_random_labels_are_called_luck(tmp_path):
    random = np.random.default_rng(0)
    pl.DataFrame(random.normal(size=(200, 8))).with_columns(y=random.permutation(200) % 2).write_csv(tmp_path / "d.csv")
    settings = {"optimizers": "random", "learners": ["DecisionTree", "Ridge"], "repetitions": 6, "iterations": 250}
    said = overtune(
        "run", write_study(tmp_path, datasets={"path": "d.csv", "target": "y"}, **settings), cwd=tmp_path
    ).stdout
    chance, val, test = map(
        float, re.search(r"is luck: chance level is (\S+), .* (\S+) on validation but (\S+)", said).groups()
    )
    assert (chance, test) == pytest.approx((0.5, 0.5), abs=0.08) and val > 0.6


@pytest.mark.slow
def test_two_processes_that_stage_and_run_one_shard_leave_one_copy_of_each_run(tmp_path):
    study = write_study(tmp_path, datasets={"builtin": "iris"}, optimizers="random", repetitions=8, iterations=3)
    overtune("run", study, "--store", tmp_path / "alone")
    for arguments in (["stage"], ["run", "--shard", "1/1", "--jobs", "1"]):
        command = [*COMMAND, *arguments, study, "--store", tmp_path / "both"]
        assert [process.wait() for process in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    assert len(list(tmp_path.glob("both/traces/*"))) == 8
    assert stored_results(tmp_path / "both") == stored_results(tmp_path / "alone")


@pytest.mark.slow
def test_the_gaps_of_2000_shards_of_which_half_failed_are_reported_briefly(tmp_path):
    file = write_study(
        tmp_path, datasets=[31, 54], optimizers="random", repetitions=1000, iterations=1, predictions="none"
    )
    fill_store(store := Store(tmp_path / "store"), study := read_study(file), lambda run: None)
    done = [run for shard in cut_shards(distinct_runs(study), 2000)[::2] for run in shard]
    write_traces(store, done, lambda run: (np.ones(1), np.ones(1)))
    said = overtune("status", file, "--store", store, "--check", code=3).stdout
    assert len(done) == 1000 and said.count("(500 in all)") == 2 and len(said) < 1000


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("rows.csv", lambda path: path.write_bytes(b"x,y\n" + b"1,0\n" * 50_000_001), "more rows"),
        (
            "wide.csv",
            lambda path: path.write_text(
                "y" + "".join(f",x{i}" for i in range(20_000)) + "\n" + ("0," * 20_000 + "1\n") * 999
            ),
            "more columns",
        ),
        (
            "rows.parquet",
            lambda path: pl.select(x=pl.repeat(True, 60_000_000), y=False).write_parquet(path),
            "more rows",
        ),
        ("huge.csv", lambda path: path.touch() or os.truncate(path, 5 * 10**9), "limit of 4 GB"),
        (
            "classes.csv",
            # Sorted, so that the class too many comes last.
            lambda path: path.write_text("x,y\n" + "".join(f"{'1' * 30},c{i}\n" * 9000 for i in range(1001))),
            "more classes",
        ),
    ],
    ids=["rows", "columns", "parquet", "bytes", "classes"],
)
@pytest.mark.slow
def test_input_past_a_limit_is_refused_under_a_memory_cap(name, write, message, tmp_path):
    write(tmp_path / name)
    process, most = (
        subprocess.Popen([*COMMAND, "tune", name, "--target", "y"], cwd=tmp_path, stderr=subprocess.PIPE, text=True),
        0,
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            most = max(most, psutil.Process(process.pid).memory_info().rss)
        if most > MEMORY_CAP:
            process.kill()
        time.sleep(0.01)
    (tmp_path / name).unlink()
    assert process.returncode == 2 and message in process.stderr.read()


def test_a_study_past_its_limit_is_refused_before_it_is_expanded(tmp_path):
    study = write_study(tmp_path, datasets=list(range(1, 500)), repetitions=100_000)
    assert "the limit is 1,000,000" in overtune("run", study, cwd=tmp_path, code=2).stderr


def test_init_writes_a_study_that_runs_and_overwrites_nothing(tmp_path):
    pl.DataFrame({"x": np.arange(40) / 7, 'a": b': ["u", "v"] * 20}).write_csv(tmp_path / "my #1.csv")
    overtune("init", "--data", "my #1.csv", "--target", 'a": b', cwd=tmp_path)
    assert "40 rows" in overtune("stage", "study.yaml", cwd=tmp_path).stderr
    assert "exists" in overtune("init", cwd=tmp_path, code=2).stderr

"""Real worker processes, really killed."""

import json
import os
from threading import Event

import psutil
import pytest

from overtune_runner.execution import memory
from overtune_runner.execution.messages import Crashed
from overtune_runner.execution.supervisor import Supervisor
from overtune_runner.storage.trace import trials_table
from overtune_runner.study.spec import Limits
from support import ROOT, job_on, messy_frame


@pytest.fixture
def supervise(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    monkeypatch.setenv("FAULT_MARKER", str(tmp_path / "marker"))

    def supervise(faults, optimizer="random", iterations=6, module="faulty_worker", refit=False, **limits):
        monkeypatch.setenv("FAULTS", json.dumps(faults))
        job = job_on(
            messy_frame("binary", rows=60),
            "binary",
            optimizers=optimizer,
            iterations=iterations,
            resampling={"name": "holdout", "refit": refit},
        )
        supervisor, ended = Supervisor(Event(), module), []
        try:
            ending = supervisor.run(job, Limits(**limits), lambda: ended.append(1))
        finally:
            supervisor.close()
        if isinstance(ending, Crashed):
            return ending
        assert len(ending.trials) == iterations and len(ended) == iterations * (1 + refit)
        return ending.trials

    return supervise


@pytest.mark.slow
def test_each_fault_costs_one_trial_and_the_run_goes_on(supervise, tmp_path):
    faults = {2: "spin", 3: "block", 4: "hoard", 5: "segfault"}
    trials = supervise(faults, trial_seconds=1, trial_memory="200MB")
    assert [t.outcome.status for t in trials] == ["ok", "timeout", "timeout", "memory", "error", "ok"]
    assert all(trial.outcome.val is None for trial in trials[1:5])
    assert not psutil.pid_exists(int((tmp_path / "marker").read_text()))


def test_when_a_container_is_nearly_full_its_largest_worker_yields(monkeypatch):
    used = {os.getpid(): 1, -1: 4, -2: 2}
    monkeypatch.setattr(memory, "private_bytes", used.get)
    shared = memory.SharedMemory(6 / memory.USABLE_SHARE)
    assert [shared.must_yield(pid) for pid in (-1, -2, -1)] == [False, False, True]
    shared.forget(-1)
    used[-2] = 4
    assert not shared.must_yield(-2)
    assert not memory.SharedMemory(None).must_yield(-1)


@pytest.mark.slow
def test_a_stray_kill_and_a_kill_on_the_test_rows_leave_the_search_as_it_was(supervise):
    clean = supervise({}, "bo", 12)
    struck = supervise({5: "killed once", 9: "hoard on test"}, "bo", 12, trial_memory="200MB")
    assert [(t.config, t.outcome.val) for t in struck] == [(t.config, t.outcome.val) for t in clean]
    assert [t.iteration for t in struck if t.outcome.test is None] == [9]
    assert (struck[8].outcome.status, struck[8].outcome.failure.status) == ("ok", "memory")


@pytest.mark.slow
def test_a_refit_that_passes_a_limit_costs_only_its_own_loss(supervise):
    trials = supervise({"refit 2": "hoard"}, iterations=3, refit=True, trial_memory="200MB")
    rows = trials_table(trials).to_pylist()
    assert [(row["status"], row["refit_test_loss"] is None) for row in rows] == [
        ("ok", False),
        ("ok", True),
        ("ok", False),
    ]
    assert rows[1]["error"].startswith("In the refit: Over the limit") and rows[1]["test_loss"] is not None


def test_a_worker_that_cannot_start_fails_the_run_with_its_output(supervise):
    crash = supervise({}, module="absent")
    assert crash.cause == "The worker ended with code 1." and "No module named absent" in crash.details

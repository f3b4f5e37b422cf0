"""What every optimizer must do. One that is added to OPTIMIZERS joins these tests by itself."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import ConfigSpace as cs
import pytest

from benchmarks.spaces import build_space
from contract import NEEDED, drive, on_small_space, small_space
from overtune_runner.evaluation.evaluator import Evaluator
from overtune_runner.execution.process import WORKER_ENVIRONMENT
from overtune_runner.execution.run_job import run_job
from overtune_runner.study.optimizer_spec import OPTIMIZERS
from support import ROOT, job_on, messy_frame

each_optimizer = pytest.mark.parametrize("name", OPTIMIZERS)
FOR_PIPELINES = NEEDED | {"prior": {"prior": {"learner": "Ridge"}}}


@each_optimizer
def test_proposals_are_legal_distinct_and_follow_the_seed(name):
    told = on_small_space(name)
    for proposal, _ in told:
        assert dict(cs.Configuration(small_space(), proposal.config)) == json.loads(json.dumps(proposal.config))
        assert 0 < proposal.fidelity <= 1
    assert len({repr((sorted(p.config.items()), p.fidelity)) for p, _ in told}) == len(told) >= 6
    assert told != on_small_space(name, seed=2)


@pytest.mark.parametrize("name", [name for name in OPTIMIZERS if name not in ("grid", "smac")])
def test_proposals_are_legal_in_the_built_in_space(name):
    space = build_space("regression")
    told = drive(name, space, 12, lambda config, _: len(config) / 30, **FOR_PIPELINES[OPTIMIZERS[name].needs])
    assert all(dict(cs.Configuration(space, proposal.config)) == proposal.config for proposal, _ in told)


@each_optimizer
def test_a_warm_start_comes_first(name):
    first = [{"model": "tree", "scaled": False, "size": "M", "one": "fixed", "depth": depth} for depth in (2, 7)]
    assert [(p.config, p.origin) for p, _ in on_small_space(name, warm_start=first)[:2]] == [
        (c, "warm start") for c in first
    ]


@each_optimizer
def test_a_space_of_six_ends_by_itself(name):
    space = cs.ConfigurationSpace({"model": ["line", "tree", "net"], "depth": [2, 6]})
    told = drive(name, space, 50, lambda config, _: len(config["model"]) / config["depth"])
    assert len({repr((sorted(p.config.items()), p.fidelity)) for p, _ in told}) == len(told) <= 18
    assert len({repr(sorted(p.config.items())) for p, _ in told}) == 6


@each_optimizer
def test_it_survives_failed_trials_and_never_sees_test_data(name, tmp_path, monkeypatch):
    """Through the whole loop, with cross-validation and thresholdout."""
    validate = Evaluator.validate

    def failing(self, iteration, config, *others):
        return validate(
            self, iteration, config | ({"learning_rate": None, "learner": None} if iteration % 3 == 1 else {}), *others
        )

    monkeypatch.setattr(Evaluator, "validate", failing)
    settings = {
        "optimizers": {"name": name, "thresholdout": "laplace", **FOR_PIPELINES[OPTIMIZERS[name].needs]},
        "resampling": {"name": "cv", "folds": 2},
        "iterations": 5 if name == "smac" else 13,
        **(
            {"space": f"{ROOT}/examples/boosting.py:BOOSTING"}
            if name == "grid"
            else {"learners": ["Ridge", "GaussianNB"]}
        ),
    }
    job = job_on(messy_frame("binary", rows=100).select("whole", "negative", "y"), "binary", **settings)
    flipped = replace(job, sample=replace(job.sample, test=replace(job.sample.test, y=1 - job.sample.test.y)))
    first, second = (run_job(one, tmp_path).trials for one in (job, flipped))
    assert [(t.config, t.fidelity, t.told_loss) for t in first] == [(t.config, t.fidelity, t.told_loss) for t in second]
    assert [t.outcome.test for t in first] != [t.outcome.test for t in second]
    assert {t.outcome.status for t in first[::3]} == {"error"} and "ok" in {t.outcome.status for t in first[3:]}
    assert len(first) == (9 if name == "grid" else settings["iterations"])


@pytest.mark.slow
def test_the_same_seed_gives_the_same_run_in_another_process():
    command, environment = [sys.executable, ROOT / "tests/contract.py"], os.environ | WORKER_ENVIRONMENT
    first, second = (json.loads(subprocess.check_output(command, env=environment)) for _ in range(2))
    assert first == second and first.keys() == OPTIMIZERS.keys()

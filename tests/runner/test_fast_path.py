"""The plain pipeline is the oracle for every component."""

from itertools import product

import numpy as np
import pytest

from benchmarks.spaces import build_space
from overtune_runner.core.cache import Cache
from overtune_runner.core.types import TASKS
from overtune_runner.evaluation.evaluator import Evaluator
from overtune_runner.evaluation.measuring import Measurer
from overtune_runner.evaluation.plain.replay import PlainFold
from overtune_runner.optimizers.base import Proposal
from overtune_runner.space.models import Models
from overtune_runner.space.search_space import STEPS
from support import job_on, messy_frame

QUICK = {"n_estimators": 12, "hidden_units": 20, "max_iter": 50}


def drawn(task):
    space = build_space(task)
    space.seed(0)
    for configuration in space.sample_configuration(3000):
        config = Proposal.of(configuration, "").config
        yield {key: min(value, QUICK[name]) if (name := key.partition(":")[2]) in QUICK else value
               for key, value in config.items()}  # fmt: skip


class Comparison:
    def __init__(self, task):
        self.job = job_on(messy_frame(task), task)
        self.fast = Evaluator(
            self.job.sample, self.job.folds, Measurer(self.job.scorer, "labels"), self.job.seed, Models()
        )
        self.plain = PlainFold(self.job.sample, self.job.folds[0], self.job.seed)

    def succeeds_alike(self, config):
        outcome, replay = self.fast.validate(1, config), self.plain.replay(1, config)
        if outcome.failure:
            with pytest.raises(ValueError):
                replay.pipeline.fit(*replay.train).predict(replay.val[0])
            return False
        self.fast.add_test_loss(outcome)
        assert not self.fast.trial.fast_path_failed, config
        replay.pipeline.fit(*replay.train)
        for ours, (X, y) in zip(
            (outcome.train, outcome.val, outcome.test), (replay.train, replay.val, replay.test), strict=True
        ):
            expected = self.job.scorer.loss(y, replay.pipeline.predict(X))
            assert ours.mean == pytest.approx(expected, rel=1e-6, abs=1e-5), config
        return True


@pytest.mark.parametrize("task", TASKS)
def test_every_choice_succeeds_and_agrees_with_the_plain_pipeline(task):
    comparison, space = Comparison(task), build_space(task)
    untried = {(name, value) for name in space for value in getattr(space[name], "choices", ())}
    assert {name for name, _ in untried} > set(STEPS)
    for config in drawn(task):
        if untried & config.items() and comparison.succeeds_alike(config):
            untried -= config.items()
    assert untried == ({("GradientBoosting:loss", "exponential")} if task == "multiclass" else set())


def test_every_imputer_and_encoder_pairing_completes():
    comparison, steps = Comparison("binary"), ("imputer", "categorical_imputer", "encoder")
    untried = set(product(*(STEPS[step] for step in steps)))
    sample, fold = comparison.job.sample, comparison.job.folds[0]
    assert set(sample.pool.codes[fold.val, 1]) - set(sample.pool.codes[fold.train, 1]) or set(
        sample.test.codes[:, 1]
    ) - set(sample.pool.codes[:, 1])
    for config in drawn("binary"):
        if (pairing := tuple(config[step] for step in steps)) in untried and config["reducer"] == "none":
            assert comparison.succeeds_alike(config)
            untried.remove(pairing)
    assert not untried


def test_an_imputer_cut_short_equals_one_fitted_for_fewer_rounds():
    comparison = Comparison("regression")
    config = next(c for c in drawn("regression") if (c["imputer"], c["learner"]) == ("IterativeImputer", "Ridge"))
    config |= {"selector": "none", "reducer": "none"}
    losses = set()
    for rounds in (100, 1, 2):
        assert comparison.succeeds_alike(config | {"IterativeImputer:max_iter": rounds})
        losses.add(comparison.fast.validate(1, config | {"IterativeImputer:max_iter": rounds}).val.mean)
    assert len(losses) > 1


def test_the_cache_forgets_rather_than_grows():
    cache, computed = Cache(capacity=25_000), []
    for key in "abcabb":
        cache.get(key, lambda key=key: computed.append(key) or np.zeros(1250))
    assert "".join(computed) == "abcab"


@pytest.mark.parametrize("broken", ["FastFold.fit", "FittedTrial.predict"])
@pytest.mark.parametrize("stage", ["validation", "test"])
def test_a_fault_of_the_fast_path_is_never_a_trials_result(broken, stage, monkeypatch):
    def scored(evaluator, break_now):
        if stage == "validation":
            break_now()
        outcome = evaluator.validate(1, config)
        if stage == "test":
            break_now()
        evaluator.add_test_loss(outcome)
        return outcome.failure, outcome.train, outcome.val, outcome.test

    config = next(c for c in drawn("binary") if (c["learner"], c["reducer"]) == ("RandomForest", "none"))
    sound, faulty = Comparison("binary").fast, Comparison("binary").fast
    expected = scored(sound, lambda: None)
    assert (
        scored(faulty, lambda: monkeypatch.setattr(f"overtune_runner.evaluation.fast.fold.{broken}", None)) == expected
    )
    assert expected[0] is None and faulty.trial.fast_path_failed == ((stage, broken) != ("test", "FastFold.fit"))

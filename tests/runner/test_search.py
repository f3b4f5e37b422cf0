"""The loop, and what reaches the optimizer through it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from overtune_runner.core.ids import derive_seed
from overtune_runner.core.trial import Failure, Losses, Outcome
from overtune_runner.execution.assembly import make_remedies
from overtune_runner.execution.run_job import run_job
from overtune_runner.optimizers.base import Proposal
from overtune_runner.search.loop import search
from overtune_runner.search.stopping import trial_budget
from support import job_on, messy_frame


@pytest.mark.parametrize(
    ("task", "settings", "n", "scaled"),
    [
        ("binary", {}, 60, False),
        ("binary", {"resampling": "cv"}, 180, False),
        ("binary", {"optimizers": {"name": "bo-tho", "noise_rate": 1}}, 60, False),
        ("regression", {}, 60, True),
        ("regression", {"optimizers": {"name": "bo-tho", "scale": "none"}}, 60, False),
    ],
)
def test_thresholdout_follows_its_specification_draw_by_draw(task, settings, n, scaled):
    job = job_on(messy_frame(task), task, **{"optimizers": "bo-tho", **settings})
    rho = job.group.optimizer.noise_rate / n**0.5 * (np.std(job.sample.pool.y[:120]) if scaled else 1)
    laplace = np.random.RandomState(derive_seed(job.seed, "thresholdout")).laplace
    feedback, revealed = make_remedies(job)[0], 0
    threshold = 2 * rho + laplace(0, 2 * rho)
    for train, val in np.random.default_rng(0).uniform(0, 8 * rho, size=(300, 2)):
        if abs(val - train) > threshold + laplace(0, 4 * rho):
            expected = val + laplace(0, rho)
            threshold = 2 * rho + laplace(0, 2 * rho)
            revealed += 1
        else:
            expected = train
        assert feedback.answer(train, val) == pytest.approx(expected, rel=1e-12)
    assert 20 < revealed < 280


def test_a_failed_trial_is_told_as_the_constant_predictor_or_the_worst_so_far():
    class Listener:
        told = ()

        def ask(self):
            return Proposal({}, "random")

        def tell_all(self, losses):
            self.told += tuple(losses)

    def evaluate(iteration, proposal):
        loss = [None, 0.3, None, 0.7, None, 0.2][iteration - 1]
        return Outcome(Losses([0], {}), Losses([loss], {})) if loss else Outcome(failure=Failure("error", "no"))

    optimizer = Listener()
    trials, reason = search(optimizer, evaluate, [partial(trial_budget, 6)], constant_loss=0.5)
    assert optimizer.told == (0.5, 0.3, 0.5, 0.7, 0.7, 0.2)
    assert (len(trials), reason) == (6, "budget")


@pytest.mark.parametrize(("optimizer", "task"), [("random", "binary"), ("bo", "binary"), ("bo-tho", "regression")])
def test_changing_the_test_labels_changes_no_proposal(optimizer, task, tmp_path):
    job = job_on(messy_frame(task, rows=120), task, optimizers=optimizer, iterations=20)
    flipped = replace(job.sample.test, y=1 - job.sample.test.y)
    first = run_job(job, tmp_path).trials
    second = run_job(replace(job, sample=replace(job.sample, test=flipped)), tmp_path).trials
    assert [(t.config, t.told_loss) for t in first] == [(t.config, t.told_loss) for t in second]
    assert [t.outcome.test for t in first] != [t.outcome.test for t in second]
    assert optimizer == "random" or "model" in {t.origin for t in first}


@pytest.mark.parametrize("resampling", ["holdout", "cv"])
def test_scores_stay_aligned_when_a_class_has_one_row(resampling, tmp_path):
    frame = messy_frame("binary", rows=60).with_columns(y=np.array([0] * 30 + [1] + [2] * 29))
    job = job_on(frame, "multiclass", optimizers="random", iterations=8, resampling=resampling, predictions="scores")
    truth = job.sample.pool.y[np.concatenate([fold.val for fold in job.folds])]
    fitted = [trial.outcome for trial in run_job(job, tmp_path).trials if trial.outcome.val]
    assert len(fitted) >= 6
    for outcome in fitted:
        wrong = outcome.predictions.argmax(axis=1) != truth
        by_fold = np.split(wrong, np.cumsum([len(fold.val) for fold in job.folds])[:-1])
        assert outcome.predictions.shape == (len(truth), 3)
        assert [fold.mean() for fold in by_fold] == pytest.approx(outcome.val.by_fold)

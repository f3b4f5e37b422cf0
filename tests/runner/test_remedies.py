"""The remedies that change a search, each against its rule."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from benchmarks.spaces import build_space
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import derive_seed
from overtune_runner.evaluation.plain.replay import PlainFold
from overtune_runner.execution.assembly import make_remedies
from overtune_runner.execution.run_job import run_job
from overtune_runner.optimizers.base import Problem, optimizer_class
from overtune_runner.optimizers.experience import load_metadata
from overtune_runner.storage.experience import DatasetMetadata, Experience
from support import job_on, messy_frame, study_of

CHEAP = ["DecisionTree", "Ridge", "GaussianNB", "LogisticRegression"]


def job_with(task="binary", **settings):
    frame = messy_frame(task, rows=200).drop_nulls(["normal", "skewed"]).select("normal", "whole", "colour", "y")
    return job_on(frame, task, **{"optimizers": "random", "iterations": 12, "learners": CHEAP, **settings})


def plain_error(job, trial, fold):
    replay = PlainFold(job.sample, fold, job.seed).replay(trial.iteration, trial.config)
    return 1 - replay.pipeline.fit(*replay.train).score(*replay.val)


@pytest.mark.parametrize("kind", ["aggressive", "forgiving"])
def test_racing_stops_exactly_the_trials_that_fall_behind(kind, tmp_path):
    whole, raced = (
        run_job(
            job_with("regression", iterations=24, resampling={"name": "cv", "folds": 4, "racing": racing}), tmp_path
        ).trials
        for racing in (None, kind)
    )
    leader = None
    for full, trial in zip(whole, raced, strict=True):
        losses = full.outcome.val.by_fold
        bar = np.inf if leader is None else np.mean(leader) if kind == "aggressive" else max(leader)
        fits = next((k for k in (1, 2, 3) if np.mean(losses[:k]) >= bar), 4)
        assert (trial.outcome.fits, trial.told_loss) == (fits, pytest.approx(np.mean(losses[:fits])))
        assert (trial.outcome.status, trial.outcome.val) == (
            ("ok", full.outcome.val) if fits == 4 else ("stopped", None)
        )
        if fits == 4 and (leader is None or np.mean(losses) < np.mean(leader)):
            leader = losses
    assert {trial.outcome.status for trial in raced} == {"ok", "stopped"}


def test_a_budget_of_fits_buys_more_trials_with_racing(tmp_path):
    plain, raced = (
        run_job(job_with(iterations=99, fits=30, resampling={"name": "cv", "folds": 5, "racing": racing}), tmp_path)
        for racing in (None, "aggressive")
    )
    assert len(plain.trials) == 6 < len(raced.trials)
    assert 25 < sum(trial.outcome.fits for trial in raced.trials) <= 30


def test_the_optimizer_never_sees_the_selection_set(tmp_path):
    job = job_with(optimizers="bo", resampling={"name": "holdout", "selection": "set"})
    (fold,), y = job.folds, job.sample.pool.y.copy()
    y[fold.val] = 1 - y[fold.val]
    flipped = replace(job, sample=replace(job.sample, pool=replace(job.sample.pool, y=y)))
    first, second = (run_job(one, tmp_path).trials for one in (job, flipped))
    assert len(fold.val) == pytest.approx(len(y) / 4, abs=1)
    assert [(t.config, t.told_loss) for t in first] == [(t.config, t.told_loss) for t in second]
    assert [t.outcome.val.mean for t in first] == pytest.approx([1 - t.outcome.val.mean for t in second])


def test_reshuffled_trials_are_scored_on_their_own_folds(tmp_path):
    job = job_with(iterations=5, resampling={"name": "holdout", "repeats": 2, "reshuffle": True})
    for trial in run_job(job, tmp_path).trials:
        expected = [plain_error(job, trial, fold) for fold in job.splitter.folds(trial.iteration)]
        assert trial.outcome.val.by_fold == pytest.approx(expected)


def test_two_phase_selection_rescores_the_best_trials(tmp_path):
    job = job_with(iterations=28, resampling={"name": "holdout", "selection": "two-phase"})
    trials = run_job(job, tmp_path).trials
    ranked = sorted(trials[:28], key=lambda trial: trial.outcome.val.mean)
    near = [t for t in ranked[25:] if t.outcome.val.mean <= ranked[0].outcome.val.mean + 0.03]
    assert [trial.config for trial in trials[28:]] == [trial.config for trial in ranked[:25] + near]
    assert sum(map(len, (job.folds[0].train, job.folds[0].val))) == round(0.7 * len(job.sample.pool))
    second = [plain_error(job, trials[28], fold) for fold in job.splitter.rescoring_folds()]
    assert len(second) == 10
    assert trials[28].outcome.combined_loss == pytest.approx(
        (ranked[0].outcome.val.mean + np.quantile(second, 0.75)) / 2
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"resampling": {"name": "cv", "folds": 3, "racing": "aggressive", "reshuffle": True, "selection": "set"}},
        {"optimizers": {"name": "bo", "thresholdout": "adaptive"}, "resampling": {"name": "holdout", "repeats": 2}},
    ],
)
def test_a_run_resumes_to_the_same_trials(settings, tmp_path):
    job = job_with(**{"optimizers": "bo", **settings})
    whole = run_job(job, tmp_path).trials
    resumed = run_job(replace(job, known=[(t.config, t.outcome) for t in whole[:5]]), tmp_path).trials
    assert [(t.config, t.told_loss, t.outcome.val) for t in resumed] == [
        (t.config, t.told_loss, t.outcome.val) for t in whole
    ]


def test_gaussian_thresholdout_follows_its_specification_draw_by_draw():
    job = job_with(optimizers={"name": "random", "thresholdout": "gaussian"})
    feedback, root = make_remedies(job)[0], len(job.folds[0].val) ** 0.5
    normal, revealed = np.random.RandomState(derive_seed(job.seed, "thresholdout")).normal, 0
    for train, val in np.random.default_rng(0).uniform(0, 1 / root, size=(200, 2)):
        reveals = abs(val - train) > 0.3 / root + normal(0, 0.2 / root)
        assert feedback.answer(train, val) == pytest.approx(val + normal(0, 0.2 / root) if reveals else train)
        revealed += reveals
    assert 20 < revealed < 180


def test_adaptive_thresholdouts_noise_follows_the_best_trials_standard_error():
    feedback = make_remedies(job_with(optimizers={"name": "bo", "thresholdout": "adaptive"}))[0]
    for loss, error in ((50, 0.1), (40, 0.001)):
        feedback.answer(0, loss, error)
        noise = [feedback.answer(0, 60, 5.0) - 60 for _ in range(2000)]
        assert np.abs(noise).mean() == pytest.approx(2 * 0.25 * error, rel=0.1)


def test_risk_steers_bo_away_from_a_learner(tmp_path):
    def share_of_trees(risks):
        space = build_space("binary", ("DecisionTree", "Ridge"))
        optimizer, proposals = optimizer_class("bo")(Problem(space, 30, 1, 1.0, tmp_path, risks)), []
        for _ in range(30):
            proposals.append(optimizer.ask())
            optimizer.tell(0.2 + derive_seed(proposals[-1].config) % 100 / 1000)
        return np.mean([p.config["learner"] == "DecisionTree" for p in proposals if p.origin == "model"])

    assert share_of_trees({"learner=DecisionTree": 5.0}) < 0.1 < 0.9 < share_of_trees({"learner=Ridge": 5.0})


def test_experience_never_includes_the_dataset_itself():
    info = job_with().sample.info
    other = DatasetMetadata(dataset="other", openml_id=2, data_hash="x", task="binary", risks={})
    same = [
        other.model_copy(update=key)
        for key in ({"data_hash": info.content_hash}, {"openml_id": 1}, {"dataset": "data"})
    ]
    assert load_metadata(Experience(lessons=[*same, other]).model_dump_json(), "file", info, 1) == [other]
    with pytest.raises(OvertuneError, match="no dataset but this one"):
        load_metadata(Experience(lessons=same).model_dump_json(), "file", info, 1)


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_a_metric_of_scores_matches_the_plain_pipeline(metric, tmp_path):
    job = job_with(metric=metric)
    trials = run_job(job, tmp_path).trials
    assert ("Ridge" in {trial.config["learner"] for trial in trials}) == (metric == "roc_auc")
    for trial in trials:
        replay = PlainFold(job.sample, job.folds[0], job.seed).replay(trial.iteration, trial.config)
        pipeline, (X, y) = replay.pipeline.fit(*replay.train), replay.test
        scores = (
            pipeline.predict_proba(X)[:, 1] if hasattr(pipeline, "predict_proba") else pipeline.decision_function(X)
        )
        expected = metrics.log_loss(y, scores) if metric == "log_loss" else 1 - metrics.roc_auc_score(y, scores)
        assert trial.outcome.test.mean == pytest.approx(expected, abs=1e-3, rel=1e-2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"resampling": {"name": "holdout", "racing": "forgiving"}}, "several fits"),
        ({"resampling": {"name": "holdout", "selection": "two-phase"}, "fits": 250}, "at least 501"),
        ({"optimizers": {"name": "random", "risk": "experience.json"}}, "not to random"),
        ({"metric": "cost"}, "go together"),
    ],
)
def test_a_combination_that_makes_no_sense_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        study_of(**settings)

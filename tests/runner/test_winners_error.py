"""The standard error of a winner's validation loss, against the textbook formula on replayed predictions."""

from collections import defaultdict

import numpy as np
import pytest

from overtune_runner.analysis.stored_run import StoredRun
from overtune_runner.evaluation.plain.replay import PlainFold
from overtune_runner.execution.run_job import run_job
from overtune_runner.storage.trace import Trace, trials_table
from support import job_on, messy_frame

SHARING_ROWS = {
    "selection set": {"name": "cv", "folds": 5, "selection": "set"},
    "repeated cv": {"name": "cv", "folds": 2, "repeats": 6},
    "reshuffled repeats": {"name": "holdout", "repeats": 8, "reshuffle": True},
    "two-phase": {"name": "holdout", "selection": "two-phase"},
}


def finished_run(resampling, scratch):
    settings = {"optimizers": ["random"], "learners": ["Ridge"], "iterations": 2, "resampling": [resampling]}
    job = job_on(messy_frame("binary", rows=600), "binary", **settings)
    trials = run_job(job, scratch).trials
    kept = {trial.iteration: trial.outcome.predictions for trial in trials if trial.outcome.predictions is not None}
    return StoredRun(job, Trace({"cpu_seconds": 0}, trials_table(trials)), kept)


def mistakes_by_fold(run):
    """Yield each fold's validation rows, and whether plain scikit-learn gets each of them wrong."""
    job, config = run.job, run.configs[run.contenders["iteration"].to_list().index(run.winner)]
    for fold in job.splitter.folds_of(run.winner, run.trial(run.winner)["origin"]):
        replay = PlainFold(job.sample, fold, job.seed).replay(run.winner, config)
        yield fold.val, replay.pipeline.fit(*replay.train).predict(replay.val[0]) != replay.val[1]


@pytest.mark.parametrize("kind", SHARING_ROWS)
def test_folds_that_score_the_same_rows_count_each_row_once(kind, tmp_path):
    run, by_row = finished_run(SHARING_ROWS[kind], tmp_path), defaultdict(list)
    for rows, mistakes in mistakes_by_fold(run):
        for row, mistake in zip(rows, mistakes, strict=True):
            by_row[row].append(mistake)
    wrong, scored = (np.array(list(map(total, by_row.values()))) for total in (sum, len))
    # This is the cluster-robust standard error of a mean, with each row as a cluster.
    expected = np.sqrt(((wrong - scored * wrong.sum() / scored.sum()) ** 2).sum()) / scored.sum()
    assert run.winners_error == pytest.approx(expected, rel=0.15)


def test_folds_with_rows_of_their_own_give_the_error_of_their_mean(tmp_path):
    run = finished_run({"name": "cv", "folds": 5}, tmp_path)
    losses = [mistakes.mean() for _, mistakes in mistakes_by_fold(run)]
    assert run.winners_error == pytest.approx(np.std(losses, ddof=1) / np.sqrt(5))

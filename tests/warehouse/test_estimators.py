"""Estimators and rules, on cases whose truth is known."""

import numpy as np
import polars as pl
import pytest
from ConfigSpace import ConfigurationSpace
from hypothesis import given
from hypothesis import strategies as st

from overtune_runner.analysis.estimators import bootstrap_corrected, tibshirani_corrected
from overtune_runner.analysis.selection_rules import ensemble
from overtune_runner.analysis.stored_run import StoredRun
from overtune_runner.core.incumbents import with_incumbents
from overtune_runner.core.scoring import Scorer
from overtune_runner.execution.run_job import run_job
from overtune_runner.optimizers.vectors import encode
from overtune_runner.search.regret_bound import RegretBound, Surrogate
from overtune_runner.storage.trace import Trace, trials_table
from support import job_on, messy_frame


def test_the_bootstrap_removes_the_luck_of_choosing_among_equals():
    raw, found = [], []
    for seed in range(30):
        wrong = (np.random.default_rng(seed).random((40, 200)) < 0.3).astype(int)
        raw.append(wrong.mean(axis=1).min())
        found.append(bootstrap_corrected(Scorer("accuracy", 2), np.zeros(200, dtype=int), list(wrong), np.arange(200)))
    assert np.mean(raw) < 0.24
    assert np.mean([one.estimate for one in found]) == pytest.approx(0.3, abs=0.012)
    assert sum(one.low < 0.3 < one.high for one in found) >= 27


def test_tibshiranis_correction_by_worked_example():
    # The winner's gaps to each fold's best are 0.1, 0 and 0.05.
    losses = np.array([[0.1, 0.5, 0.4], [0.2, 0.2, 0.2], [0.3, 0.4, 0.15]])
    assert tibshirani_corrected(losses, winner=1) == pytest.approx(0.2 + 0.15 / 3)


def test_a_surrogate_sees_through_a_lucky_trial():
    x = np.linspace(0, 1, 100)
    losses = np.where(np.arange(100) == 90, -0.05, (x - 0.2) ** 2)
    vectors = encode(ConfigurationSpace({"x": (0.0, 1.0)}), [{"x": value} for value in x])
    assert x[Surrogate(vectors, losses, trees=50).predict(vectors)[0].argmin()] == pytest.approx(0.2, abs=0.05)


def test_the_early_stop_fires_only_when_the_folds_noise_hides_what_is_left():
    def first_stop(fold_spread):
        random, bound = np.random.default_rng(0), RegretBound(ConfigurationSpace({"x": (0.0, 1.0), "y": (0.0, 1.0)}))
        points = random.uniform(size=(40, 2))
        losses = (points.sum(axis=1) + random.normal(0, 0.1, 40))[:, None] + fold_spread * np.linspace(-1, 1, 5)
        configs = [{"x": x, "y": y} for x, y in points]
        return next((t for t in range(1, 41) if bound.reached(configs[:t], losses[:t])), None)

    assert (first_stop(5), first_stop(-1e-9)) == (20, None)


@given(
    st.lists(
        st.tuples(st.sampled_from([None, 0.1, 0.2, 0.3]), st.sampled_from([0.25, 0.5, 1.0])), min_size=1, max_size=12
    )
)
def test_the_incumbent_is_the_best_at_the_highest_fidelity_reached(trials):
    one = pl.DataFrame(trials, {"val_loss": pl.Float64, "fidelity": pl.Float64}, orient="row").with_row_index(
        "iteration", 1
    )
    both = pl.concat([one.with_columns(run_id=pl.lit(name), origin=pl.lit("model"), test_loss=0.0) for name in "ab"])
    ranked = [(-fidelity, loss, number) for number, (loss, fidelity) in enumerate(trials, 1) if loss is not None]
    expected = [min((r for r in ranked if r[2] <= t), default=[None])[-1] for t in range(1, len(trials) + 1)]
    assert with_incumbents(both)["incumbent"].to_list() == expected * 2


def test_a_trial_whose_stored_values_overflowed_is_no_candidate(tmp_path):
    job = job_on(
        messy_frame("regression", rows=80), "regression", optimizers="random", learners=["Ridge"], iterations=4
    )
    trials = run_job(job, tmp_path).trials
    predictions = {trial.iteration: trial.outcome.predictions for trial in trials}
    worst = max(trials, key=lambda trial: trial.outcome.val.mean).iteration
    predictions[worst][0] = np.inf
    choice = ensemble(StoredRun(job, Trace({"cpu_seconds": 1}, trials_table(trials)), predictions))
    assert worst not in choice.members and choice.val_loss < 1.01 * min(trial.outcome.val.mean for trial in trials)

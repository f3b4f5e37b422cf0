"""The rows that a run's analysis adds to the warehouse."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from threading import Event
from time import process_time
from typing import Any

import numpy as np
import polars as pl

from overtune_runner.analysis.estimators import Estimate, bootstrap_corrected, from_outer_folds, tibshirani_corrected
from overtune_runner.analysis.selection_rules import RULES, Choice, as_votes, trial_choice
from overtune_runner.analysis.stored_run import StoredRun
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import derive_seed
from overtune_runner.core.incumbents import with_incumbents
from overtune_runner.core.types import Array
from overtune_runner.execution.messages import Crashed
from overtune_runner.execution.supervisor import Supervisor
from overtune_runner.storage.trace import trials_table

Row = dict[str, Any]


def selection_rows(run: StoredRun) -> Iterator[Row]:
    # Every incumbent gets a row, so that a cheaper remedy can be compared with the search at equal cost.
    for iteration in run.trials["incumbent"].drop_nulls().unique(maintain_order=True):
        yield _selection(run, "incumbent", trial_choice(run, iteration, last_trial=iteration), 0.0)
    for name, rule in RULES.items():
        started = process_time()
        if choice := rule(run):
            yield _selection(run, name, choice, process_time() - started)


def estimate_rows(run: StoredRun) -> Iterator[Row]:
    error, winner = run.winners_error, run.trial(run.winner)
    yield _estimate(run, "validation", Estimate.around(winner["val_loss"], error), 0.0)
    # Reshuffled trials have no fold in common.
    if run.fold_losses.shape[1] > 1 and not run.job.group.resampling.reshuffle:
        corrected = tibshirani_corrected(run.fold_losses, run.contenders["iteration"].to_list().index(run.winner))
        yield _estimate(run, "tibshirani", Estimate.around(corrected, error), 0.0)
    started, predictions = process_time(), list(run.predictions.values())
    if predictions and (estimate := bootstrap_corrected(run.job.scorer, run.truth, predictions, run.units)):
        yield _estimate(run, "bootstrap", estimate, process_time() - started)


def nested_rows(run: StoredRun, n_folds: int) -> Iterator[Row]:
    """Yield the nested resampling estimate, by repeating the whole search inside outer folds of the pool."""
    job, supervisor, losses, seconds = run.job, Supervisor(Event()), [], 0.0
    pool, structure = job.sample.pool, job.splitter.structure
    without_refit = job.splitter.spec.model_copy(update={"refit": False})
    try:
        for number, outer in enumerate(structure.folds(np.arange(len(pool)), n_folds)):
            inner = replace(
                job,
                sample=replace(job.sample, pool=pool.take(outer.train), test=pool.take(outer.val)),
                splitter=replace(
                    job.splitter, spec=without_refit, structure=structure.take(outer.train), n_rows=len(outer.train)
                ),
                seed=derive_seed(job.seed, "nested", number),
            )
            finished = supervisor.run(inner, job.group.experiment.limits, lambda: None)
            if isinstance(finished, Crashed):
                raise OvertuneError(f"The nested search of {job.group} crashed: {finished.cause}")
            losses.append(with_incumbents(pl.DataFrame(trials_table(finished.trials)))["incumbent_test_loss"][-1])
            seconds += finished.cpu_seconds
    finally:
        supervisor.close()
    if None not in losses:
        yield _estimate(run, "nested", from_outer_folds(np.array(losses)), seconds)


def _selection(run: StoredRun, rule: str, choice: Choice, seconds: float) -> Row:
    (first, *others), spent = choice.members, run.trial(choice.last_trial)["spent"]
    return {
        "rule": rule,
        "iteration": None if others else first,
        "members": len(choice.members),
        "fits": max(1, round(spent)),
        "val_loss": choice.val_loss,
        "test_loss": run.test_loss(_blend(run, choice, refit=False)) if others else run.trial(first)["test_loss"],
        "refit_test_loss": run.test_loss(_blend(run, choice, refit=True)),
        "cpu_seconds": run.cpu_seconds * spent / run.trials["spent"][-1] + seconds,
    }


def _blend(run: StoredRun, choice: Choice, refit: bool) -> list[Array] | None:
    total: Any = 0
    for iteration, weight in choice.members.items():
        if (by_fold := run.test_predictions(iteration, refit)) is None or len(choice.members) == 1:
            return by_fold
        total += weight * np.array([as_votes(predicted, run.job.scorer.n_classes) for predicted in by_fold])
    return list(total)


def _estimate(run: StoredRun, estimator: str, estimate: Estimate, seconds: float) -> Row:
    return {"estimator": estimator, **asdict(estimate), "test_loss_se": run.test_noise, "cpu_seconds": seconds}

"""A stored run, opened with its rows, so that any of its trials can be fitted again."""

import json
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from ConfigSpace import ConfigurationSpace

from overtune_runner.analysis.estimators import error_of_folds
from overtune_runner.core.incumbents import with_incumbents
from overtune_runner.core.splitting import Fold
from overtune_runner.core.types import Array, Config
from overtune_runner.evaluation.evaluator import Evaluator
from overtune_runner.evaluation.measuring import Measurer
from overtune_runner.execution.assembly import make_models, make_space
from overtune_runner.execution.messages import Job
from overtune_runner.storage.trace import Trace

ROWS_FOR_TEST_NOISE = 5000


class StoredRun:
    def __init__(self, job: Job, trace: Trace, predictions: dict[int, Array]) -> None:
        self.job, self.cpu_seconds = job, trace.header["cpu_seconds"]
        self.trials = with_incumbents(pl.DataFrame(trace.trials)).with_columns(
            spent=(
                pl.col("fits").fill_null(job.group.resampling.fits_per_trial) * pl.col("fidelity").fill_null(1)
            ).cum_sum()
        )
        # Contenders are the trials from which the winner is chosen.
        self.contenders = self.trials.filter("may_win")
        self.truth = job.sample.pool.y[job.validated_rows]
        shape = (len(self.truth), -1) if job.group.predictions == "scores" and job.scorer.n_classes else (-1,)
        self.predictions = {
            iteration: predictions[iteration].reshape(shape)
            for iteration in self.contenders["iteration"]
            # A diverged trial's values can overflow the stored float32, and would make every average NaN.
            if iteration in predictions and (job.scorer.n_classes or np.isfinite(predictions[iteration]).all())
        }
        self._fitted: dict[tuple[int, bool], list[Array] | None] = {}

    def trial(self, iteration: int) -> dict[str, Any]:
        return self.trials.row(iteration - 1, named=True)

    @property
    def winner(self) -> int:
        return int(self.trials["incumbent"][-1])

    @cached_property
    def configs(self) -> list[Config]:
        """Configurations of the trials that may win."""
        return [json.loads(config) for config in self.contenders["config"]]

    @cached_property
    def fold_losses(self) -> Array:
        """Validation losses of the trials that may win, with shape (trials, folds)."""
        return np.array(self.contenders["val_fold_losses"].to_list())

    @cached_property
    def units(self) -> Array:
        """The bootstrap unit of each prediction, since those for one row or one group are not independent."""
        return self._units_of(self.job.validated_rows)

    @cached_property
    def winners_error(self) -> float | None:
        """The standard error of the winner's validation loss.

        It comes from the spread of the folds only if no two of them score the same row. Folds that do, as under
        repeats or a selection set, share that row's luck, so the rows are drawn instead, each with all its predictions.
        """
        job, winner = self.job, self.trial(self.winner)
        folds = job.splitter.folds_of(self.winner, winner["origin"])
        rows = np.concatenate([fold.val for fold in folds])
        if len(folds) > 1 and len(np.unique(rows)) == len(rows):
            return error_of_folds(np.array(winner["val_fold_losses"]))
        predicted = self.predictions.get(self.winner)
        if predicted is None and len(folds) > 1:
            # Reshuffled and rescored trials keep no predictions, so the winner is fitted again.
            evaluator = Evaluator(job.sample, folds, Measurer(job.scorer, "labels"), job.seed, make_models(job))
            outcome = evaluator.validate(self.winner, json.loads(winner["config"]), winner["fidelity"] or 1.0)
            predicted = outcome.predictions
        if predicted is None:
            return None
        return job.scorer.standard_error(job.sample.pool.y[rows], predicted, self._units_of(rows))

    @cached_property
    def test_noise(self) -> float | None:
        """The standard error of the winner's test loss."""
        if not (predicted := self.test_predictions(self.winner, refit=True)):
            return None
        truth, some = self.job.sample.test.y, slice(ROWS_FOR_TEST_NOISE)
        error = self.job.scorer.standard_error(truth[some], predicted[0][some])
        return float(error * np.sqrt(len(truth[some]) / len(truth)))

    def space(self) -> ConfigurationSpace:
        return make_space(self.job)

    def test_predictions(self, iteration: int, refit: bool) -> list[Array] | None:
        """Return a trial's test predictions from each fold's model, or None if fitting fails.

        With `refit`, they come from one model fitted on all pooled rows.
        """
        if (iteration, refit) not in self._fitted:
            evaluator, trial = self._on_pool if refit else self._on_folds, self.trial(iteration)
            fidelity = 1.0 if refit else trial["fidelity"] or 1.0
            try:
                predicted = evaluator.test_predictions(iteration, json.loads(trial["config"]), fidelity)
            except Exception:  # As in a search, what a learner raises is a result.
                predicted = None
            self._fitted[iteration, refit] = predicted
        return self._fitted[iteration, refit]

    def test_loss(self, predictions: list[Array] | None) -> float | None:
        losses = [self.job.scorer.loss(self.job.sample.test.y, predicted) for predicted in predictions or []]
        return float(np.mean(losses)) if losses and np.isfinite(losses).all() else None

    def _units_of(self, rows: Array) -> Array:
        groups = self.job.splitter.structure.groups
        return rows if groups is None else groups[rows]

    @cached_property
    def _on_folds(self) -> Evaluator:
        return self._evaluator(self.job.folds)

    @cached_property
    def _on_pool(self) -> Evaluator:
        return self._evaluator([self.job.splitter.refit_fold()])

    def _evaluator(self, folds: list[Fold]) -> Evaluator:
        job = self.job
        return Evaluator(job.sample, folds, Measurer(job.scorer, job.group.predictions), job.seed, make_models(job))

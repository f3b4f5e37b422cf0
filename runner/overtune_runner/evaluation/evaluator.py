"""Fits a trial on every fold, and scores it: first for the search, then on the test rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from overtune_runner.core.cache import Cache
from overtune_runner.core.dataset import Sample
from overtune_runner.core.splitting import Fold
from overtune_runner.core.stopwatch import Stopwatch
from overtune_runner.core.trial import Failure, Outcome
from overtune_runner.core.types import Array, Config
from overtune_runner.evaluation.fast.fold import FastFold
from overtune_runner.evaluation.fast.lookup import CodedRows
from overtune_runner.evaluation.measuring import Measurement, Measurer, over_folds
from overtune_runner.evaluation.trial_models import TrialModels
from overtune_runner.space.models import Models
from overtune_runner.space.pipeline import Blueprint

# This callback takes a trial's fold losses so far, and returns whether to skip the remaining folds.
Abandons = Callable[[list[float]], bool]


class Evaluator:
    def __init__(self, sample: Sample, folds: list[Fold], measurer: Measurer, run_seed: int, models: Models) -> None:
        self._sample, self.measurer, self._run_seed, self._models = sample, measurer, run_seed, models
        self._pool_levels = [np.union1d(codes, [-1]) for codes in sample.pool.codes.T]
        self.use_folds(folds)

    def use_folds(self, folds: list[Fold]) -> None:
        shared, self._folds = Cache(), folds
        # Each fold stays alive as long as the cache, whose keys hold its identity.
        self._at_fidelity = cache(
            lambda share: [
                FastFold(self._sample, self._pool_levels, self._models.fold_at(share, fold), shared) for fold in folds
            ]
        )
        self._first_rows = cache(lambda n: CodedRows(self._sample.pool.take(folds[0].val[:n]), self._pool_levels))

    @cached_property
    def _test(self) -> CodedRows:
        return CodedRows(self._sample.test, self._pool_levels)

    def constant_loss(self) -> float:
        y, scorer = self._sample.pool.y, self.measurer.scorer
        return float(np.mean([scorer.constant_loss(y[fold.train], y[fold.searched]) for fold in self._folds]))

    def validate(
        self, iteration: int, config: Config, fidelity: float = 1.0, abandons: Abandons | None = None
    ) -> Outcome:
        outcome = self._start(iteration, config, fidelity)
        with self._recording_failure(outcome):
            self.trial.use(lambda: self._validate(outcome, abandons))
        return outcome

    def add_test_loss(self, outcome: Outcome) -> None:
        """Score the models of the last `validate`. A failure here leaves the rest of the outcome as it is."""
        self.trial.watch.restart(outcome.seconds)
        with self._recording_failure(outcome):
            outcome.test = over_folds(self.trial.use(self._measure_test))

    def test_only(self, iteration: int, config: Config) -> Outcome:
        """Fit a trial at full fidelity, and score it on the test rows alone."""
        self.add_test_loss(outcome := self._start(iteration, config, 1.0))
        return outcome

    def on_first_rows(self, outcome: Outcome, n_rows: int) -> Outcome | None:
        """Return the last trial's outcome under holdout if only the first validation rows existed."""

        def measure() -> Outcome:
            measured = self.measurer.measure(model := self.trial.of_fold(0), part := self._first_rows(n_rows))
            kept = None if outcome.predictions is None else self.measurer.to_keep(model, part, measured)
            return replace(outcome, val=over_folds([measured]), predictions=kept)

        self.trial.watch.restart(Outcome().seconds)
        with suppress(Exception):  # The run that needs it then fits the trial itself, and records the failure.
            return self.trial.use(measure)
        return None

    def test_predictions(self, iteration: int, config: Config, fidelity: float = 1.0) -> list[Array]:
        """Return each fold's model's predictions, of the kind that the run keeps. A learner's error is raised."""
        self._start(iteration, config, fidelity)
        n_scores, folds = self.measurer.n_kept_scores, range(len(self._folds))
        return self.trial.use(lambda: [self.trial.of_fold(fold)(self._test, n_scores) for fold in folds])

    def _start(self, iteration: int, config: Config, fidelity: float) -> Outcome:
        blueprint = Blueprint(config, self._sample.info.task, 0, self._run_seed, iteration, self._models, fidelity)
        folds, outcome = self._at_fidelity(fidelity), Outcome()
        self.trial = TrialModels(self._sample, folds, blueprint, Stopwatch(outcome.seconds))
        return outcome

    def _validate(self, outcome: Outcome, abandons: Abandons | None) -> None:
        measure, kept = self.measurer.measure, []
        train, val, searched = [], [], list[Measurement]()
        for position, fold in enumerate(self.trial.folds):
            outcome.fits = position + 1
            model = self.trial.of_fold(position)
            train.append(measure(model, fold.train, with_objectives=False))
            val.append(measure(model, fold.val))
            searched.append(measure(model, fold.search_val) if fold.search_val else val[-1])
            if self.measurer.kept != "none":
                kept.append(self.measurer.to_keep(model, fold.val, val[-1]))
            if abandons and outcome.fits < len(self._folds) and abandons([one.loss for one in searched]):
                outcome.train, outcome.search_val = over_folds(train), over_folds(searched)
                return
        if self.measurer.needs_standard_error:
            outcome.standard_error = self._standard_error(searched)
        outcome.train, outcome.val = over_folds(train), over_folds(val)
        outcome.search_val = over_folds(searched) if fold.search_val else None
        outcome.predictions = np.concatenate(kept) if kept else None

    def _measure_test(self) -> list[Measurement]:
        return [self.measurer.measure(self.trial.of_fold(fold), self._test) for fold in range(len(self._folds))]

    def _standard_error(self, searched: list[Measurement]) -> float:
        rows = np.concatenate([fold.searched for fold in self._folds])
        predicted = np.concatenate([fold.predicted for fold in searched])
        return self.measurer.scorer.standard_error(self._sample.pool.y[rows], predicted, rows)

    @contextmanager
    def _recording_failure(self, outcome: Outcome) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Whatever a learner raises is this trial's result.
            outcome.failure = Failure.of(error)
        self.trial.watch.lap("predict" if outcome.train else "preprocess")

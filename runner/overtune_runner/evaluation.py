"""Fits a trial on every fold, and scores it: first for the search, then on the test rows."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import cache as memoize
from functools import cached_property

import numpy as np

from overtune_runner.aliases import Array, Config, PredictionKind
from overtune_runner.data.dataset import Rows, Sample
from overtune_runner.fast.cache import Cache
from overtune_runner.fast.fold import FastFold, FittedTrial
from overtune_runner.fast.lookup import CodedRows
from overtune_runner.fast.shortcuts import shortcuts
from overtune_runner.frame_fold import FittedOnFrames, fit_on_frames
from overtune_runner.objectives import measure_objectives
from overtune_runner.scoring import Scorer
from overtune_runner.space.models import Models
from overtune_runner.space.pipeline import Blueprint
from overtune_runner.splitting import Fold
from overtune_runner.stopwatch import Stopwatch
from overtune_runner.trial import Failure, Losses, Outcome

Fitted = FittedTrial | FittedOnFrames


class Evaluator:
    def __init__(
        self,
        sample: Sample,
        folds: list[Fold],
        scorer: Scorer,
        run_seed: int,
        predictions: PredictionKind,
        measures_error: bool = False,
        models: Models | None = None,
        objectives: Sequence[str] = (),
    ) -> None:
        self._sample, self._scorer, self._run_seed = sample, scorer, run_seed
        self._kind, self._measures_error = predictions, measures_error
        self._models, self._objectives = models or Models(), objectives
        self._n_scores = scorer.n_classes if scorer.needs_scores else 0
        self._pool_levels = [np.union1d(codes, [-1]) for codes in sample.pool.codes.T]
        self._fitted: list[Fitted] = []
        # The trials that the fast path failed and plain scikit-learn did not.
        self.fast_path_faults = 0
        self.use_folds(folds)

    def use_folds(self, folds: list[Fold]) -> None:
        cache = Cache()

        # Each fold stays alive as long as the cache, whose keys hold its identity.
        @memoize
        def at_fidelity(share: float) -> list[FastFold]:
            return [FastFold(self._sample, self._pool_levels, fold.at_fidelity(share), cache) for fold in folds]

        @memoize
        def first_rows(count: int) -> CodedRows:
            return CodedRows(self._sample.pool.take(folds[0].val[:count]), self._pool_levels)

        self._at_fidelity, self._first_rows = at_fidelity, first_rows
        self._searched_rows = [fold.searched for fold in folds]

    @cached_property
    def _test(self) -> CodedRows:
        return CodedRows(self._sample.test, self._pool_levels)

    def constant_loss(self) -> float:
        losses = [self._scorer.constant_loss(f.train.rows.y, (f.guide or f.val).rows.y) for f in self._at_fidelity(1.0)]
        return float(np.mean(losses))

    def validate(self, iteration: int, config: Config, bar: float = float("inf"), fidelity: float = 1.0) -> Outcome:
        """Leaves the remaining folds out once the search's running mean loss is no lower than `bar`."""
        self._trial, self._is_plain = (iteration, config, fidelity), bool(self._models.own)
        outcome = self._validate(bar)
        if self._may_be_our_fault(outcome):
            outcome = self._validate(bar)
            self.fast_path_faults += not outcome.failure
        return outcome

    def _may_be_our_fault(self, outcome: Outcome) -> bool:
        """If so, the trial goes on in plain scikit-learn, and only a failure there counts as its own."""
        is_doubtful = not self._is_plain and outcome.failure is not None and outcome.failure.status == "error"
        self._is_plain |= is_doubtful
        return is_doubtful

    def _validate(self, bar: float) -> Outcome:
        iteration, config, fidelity = self._trial
        outcome, self._fitted, folds = Outcome(), [], self._at_fidelity(fidelity)
        watch = Stopwatch(outcome.seconds)
        val: list[dict[str, float]] = []
        train, searched, searched_predictions, kept = [], [], [], []
        try:
            with self._shortcuts(config):
                for fold in folds:
                    outcome.fits = len(val) + 1
                    fitted = self._fit(fold, iteration, config, watch)
                    train.append(self._score(fold.train, fitted.predict(fold.train, watch, self._n_scores)))
                    val.append(self._score(fold.val, predicted := fitted.predict(fold.val, watch, self._n_scores)))
                    kept.append(self._to_keep(fitted, fold.val, predicted, watch))
                    if fold.guide:
                        predicted = fitted.predict(fold.guide, watch, self._n_scores)
                    searched.append(self._score(fold.guide, predicted) if fold.guide else val[-1])
                    for part, losses in [(fold.val, val[-1]), *([(fold.guide, searched[-1])] if fold.guide else [])]:
                        self._add_objectives(losses, fitted, part, watch)
                    searched_predictions.append(predicted)
                    if np.mean([losses[self._scorer.metric] for losses in searched]) >= bar:
                        break
        except Exception as error:  # Whatever a learner raises is this trial's result.
            watch.lap("preprocess")
            outcome.failure = Failure.of(error)
            return outcome
        outcome.train, stopped = self._over_folds(train), outcome.fits < len(folds)
        if stopped or folds[0].guide:
            outcome.guide = self._over_folds(searched)
        if not stopped:
            outcome.val = self._over_folds(val)
            outcome.predictions = None if self._kind == "none" else np.concatenate(kept)
        if self._measures_error and not stopped:
            rows = np.concatenate(self._searched_rows)
            truth = self._sample.pool.y[rows]
            outcome.standard_error = self._scorer.standard_error(truth, np.concatenate(searched_predictions), rows)
        watch.lap("predict")
        return outcome

    def add_test_loss(self, outcome: Outcome) -> None:
        """Scores the models of the last `validate`. A failure here leaves the rest of the outcome as it is."""
        self._score_on_test(outcome, refit=False)
        if self._may_be_our_fault(outcome):
            outcome.failure = None
            self._score_on_test(outcome, refit=True)
            self.fast_path_faults += not outcome.failure

    def _score_on_test(self, outcome: Outcome, refit: bool) -> None:
        (iteration, config, fidelity), watch = self._trial, Stopwatch(outcome.seconds)
        try:
            with self._shortcuts(config):
                if refit:
                    self._fitted = []
                    for fold in self._at_fidelity(fidelity):
                        self._fit(fold, iteration, config, watch)
                scores = [self._score(self._test, f.predict(self._test, watch, self._n_scores)) for f in self._fitted]
                for losses, fitted in zip(scores, self._fitted, strict=True):
                    self._add_objectives(losses, fitted, self._test, watch)
            outcome.test = self._over_folds(scores)
        except Exception as error:
            outcome.failure = Failure.of(error)
        watch.lap("predict")

    def on_first_rows(self, outcome: Outcome, n_rows: int) -> Outcome | None:
        """The last trial's outcome under holdout if only the first validation rows existed. None if that fails."""
        (fitted,), part, watch = self._fitted, self._first_rows(n_rows), Stopwatch(Outcome().seconds)
        try:
            with self._shortcuts(self._trial[1]):
                losses = self._score(part, predicted := fitted.predict(part, watch, self._n_scores))
                kept = None if self._kind == "none" else self._to_keep(fitted, part, predicted, watch)
        except Exception:  # The run that needs it fits the trial itself, and records the failure.
            return None
        return replace(outcome, val=self._over_folds([losses]), predictions=kept)

    def test_predictions(self, iteration: int, config: Config, fidelity: float = 1.0) -> list[Array]:
        """Each fold's model's, of the kind that the run keeps. It raises whatever the learner does."""
        self._is_plain = bool(self._models.own)
        if not self._is_plain:
            with suppress(Exception):  # Only a failure in plain scikit-learn is the trial's own.
                return self._test_predictions(iteration, config, fidelity)
        self._is_plain = True
        return self._test_predictions(iteration, config, fidelity)

    def _test_predictions(self, iteration: int, config: Config, fidelity: float) -> list[Array]:
        watch, self._fitted = Stopwatch(Outcome().seconds), []
        n_scores = self._scorer.n_classes if self._kind == "scores" else self._n_scores
        with self._shortcuts(config):
            fitted = (self._fit(fold, iteration, config, watch) for fold in self._at_fidelity(fidelity))
            return [model.predict(self._test, watch, n_scores) for model in fitted]

    def _shortcuts(self, config: Config) -> AbstractContextManager[None]:
        return shortcuts() if not self._is_plain and self._models.takes_shortcuts(config) else nullcontext()

    def _add_objectives(self, losses: dict[str, float], fitted: Fitted, part: CodedRows, watch: Stopwatch) -> None:
        def raw_outputs(rows: Rows) -> Array:
            return fitted.predict(CodedRows(rows, self._pool_levels), watch, self._scorer.n_classes)

        if self._objectives:
            values = measure_objectives(self._objectives, losses, part.rows, raw_outputs)
            losses.update(zip(self._objectives, values, strict=True))

    def _fit(self, fold: FastFold, iteration: int, config: Config, watch: Stopwatch) -> Fitted:
        blueprint = Blueprint(
            config, self._sample.info.task, len(fold.train.rows), self._run_seed, iteration, self._models
        )
        self._fitted.append(
            fit_on_frames(self._sample, fold, blueprint, watch) if self._is_plain else fold.fit(blueprint, watch)
        )
        return self._fitted[-1]

    def _score(self, part: CodedRows, predicted: Array) -> dict[str, float]:
        losses = self._scorer.all_losses(part.rows.y, predicted)
        if not np.isfinite(losses[self._scorer.metric]) or (self._n_scores and np.isnan(predicted).any()):
            raise FloatingPointError("The loss is not finite.")
        return losses

    def _over_folds(self, scores: list[dict[str, float]]) -> Losses:
        means = {metric: sum(fold[metric] for fold in scores) / len(scores) for metric in scores[0]}
        return Losses(
            [fold[self._scorer.metric] for fold in scores],
            means,
            [means[name] for name in self._objectives if name in means],
        )

    def _to_keep(self, fitted: Fitted, part: CodedRows, predicted: Array, watch: Stopwatch) -> Array:
        n_classes = self._scorer.n_classes
        if n_classes and self._kind == "scores" and not self._n_scores:
            predicted = fitted.predict(part, watch, n_classes)
        return predicted.astype(np.int16 if n_classes and predicted.ndim == 1 else np.float32)

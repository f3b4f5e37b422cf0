"""Fits a trial on every fold, and scores it: first for the search, then on the test rows."""

from functools import cached_property

import numpy as np

from overtune_runner.aliases import Array, Config, PredictionKind
from overtune_runner.data.dataset import Sample
from overtune_runner.fast.cache import Cache
from overtune_runner.fast.fold import FastFold, FittedTrial
from overtune_runner.fast.lookup import CodedRows
from overtune_runner.fast.shortcuts import shortcuts
from overtune_runner.metrics import all_losses, constant_loss
from overtune_runner.resampling import Fold
from overtune_runner.space.pipeline import Blueprint
from overtune_runner.stopwatch import Stopwatch
from overtune_runner.trial import Failure, Losses, Outcome


class Evaluator:
    def __init__(
        self, sample: Sample, folds: list[Fold], metric: str, run_seed: int, predictions: PredictionKind
    ) -> None:
        self._sample, self._metric, self._run_seed, self._kind = sample, metric, run_seed, predictions
        self._n_classes = len(sample.info.classes)
        self._pool_levels = [np.union1d(codes, [-1]) for codes in sample.pool.codes.T]
        cache = Cache()
        self._folds = [FastFold(sample, self._pool_levels, fold, cache) for fold in folds]
        self._fitted: list[FittedTrial] = []

    @cached_property
    def _test(self) -> CodedRows:
        return CodedRows(self._sample.test, self._pool_levels)

    def constant_loss(self) -> float:
        losses = [constant_loss(self._metric, f.train.rows.y, f.val.rows.y, self._n_classes) for f in self._folds]
        return float(np.mean(losses))

    def validate(self, iteration: int, config: Config) -> Outcome:
        outcome, self._fitted = Outcome(), []
        watch = Stopwatch(outcome.seconds)
        train, val, kept = [], [], []
        try:
            with shortcuts():
                for fold in self._folds:
                    blueprint = Blueprint(
                        config, self._sample.info.task, len(fold.train.rows), self._run_seed, iteration
                    )
                    self._fitted.append(fitted := fold.fit(blueprint, watch))
                    train.append(self._score(fold.train, fitted.predict(fold.train, watch)))
                    val.append(self._score(fold.val, predicted := fitted.predict(fold.val, watch)))
                    kept.append(self._to_keep(fitted, fold.val, predicted))
        except Exception as error:  # Whatever a learner raises is this trial's result.
            watch.lap("preprocess")
            outcome.failure = Failure.of(error)
            return outcome
        outcome.train, outcome.val = self._over_folds(train), self._over_folds(val)
        outcome.predictions = None if self._kind == "none" else np.concatenate(kept)
        watch.lap("predict")
        return outcome

    def add_test_loss(self, outcome: Outcome) -> None:
        """Scores the models of the last `validate`. A failure here leaves the rest of the outcome as it is."""
        watch = Stopwatch(outcome.seconds)
        try:
            with shortcuts():
                scores = [self._score(self._test, fitted.predict(self._test, watch)) for fitted in self._fitted]
            outcome.test = self._over_folds(scores)
        except Exception as error:
            outcome.failure = Failure.of(error)
        self._fitted = []
        watch.lap("predict")

    def _score(self, part: CodedRows, predicted: Array) -> dict[str, float]:
        losses = all_losses(part.rows.y, predicted, self._n_classes)
        if not np.isfinite(losses[self._metric]):
            raise FloatingPointError("The loss is not finite.")
        return losses

    def _over_folds(self, scores: list[dict[str, float]]) -> Losses:
        means = {metric: sum(fold[metric] for fold in scores) / len(scores) for metric in scores[0]}
        return Losses([fold[self._metric] for fold in scores], means)

    def _to_keep(self, fitted: FittedTrial, part: CodedRows, predicted: Array) -> Array:
        if not self._n_classes:
            return predicted.astype(np.float32)
        if self._kind != "scores":
            return predicted.astype(np.int16)
        # One column for each class of the dataset, whichever classes the training rows held.
        learner = fitted.learner
        has_probabilities = hasattr(learner, "predict_proba") and len(learner.classes_) > 1
        scores = np.full((len(predicted), self._n_classes), 0.0 if has_probabilities else -np.inf, dtype=np.float32)
        if len(learner.classes_) == 1:
            scores[:, learner.classes_] = 1.0
            return scores
        method = learner.predict_proba if has_probabilities else learner.decision_function
        raw = np.concatenate([method(X) for X in fitted.blocks(part)])
        scores[:, learner.classes_] = raw if raw.ndim == 2 else np.column_stack([-raw, raw])
        return scores

"""A trial's model on each fold: by the fast path where that works, and otherwise in plain scikit-learn."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

from overtune_runner.core.dataset import Sample
from overtune_runner.core.stopwatch import Stopwatch
from overtune_runner.core.types import Array
from overtune_runner.evaluation.fast.fold import FastFold
from overtune_runner.evaluation.fast.lookup import CodedRows
from overtune_runner.evaluation.fast.shortcuts import shortcuts
from overtune_runner.evaluation.plain.frames import fit_on_frames
from overtune_runner.space.pipeline import Blueprint

# A predictor takes the rows and a number of classes to score, which is 0 for labels or values.
Predict = Callable[[CodedRows, int], Array]


class TrialModels:
    def __init__(self, sample: Sample, folds: list[FastFold], blueprint: Blueprint, watch: Stopwatch) -> None:
        self.folds, self.watch, self._sample, self._blueprint = folds, watch, sample, blueprint
        self._is_plain, self.fast_path_failed = bool(blueprint.models.own), False
        self._fitted: dict[int, Predict] = {}

    def of_fold(self, position: int) -> Predict:
        """Return that fold's model, which is fitted on first use."""
        if position not in self._fitted:
            self._fitted[position] = self._fit(self.folds[position])
        return self._fitted[position]

    def use[T](self, work: Callable[[], T]) -> T:
        """Do some work with the models. Only an error that plain scikit-learn repeats counts as the trial's own."""
        if self._is_plain:
            return work()
        try:
            with shortcuts() if self._blueprint.models.takes_shortcuts(self._blueprint.config) else nullcontext():
                return work()
        except MemoryError:
            raise
        except Exception:
            self._is_plain, self._fitted = True, {}
        result, self.fast_path_failed = work(), True
        return result

    def _fit(self, fold: FastFold) -> Predict:
        blueprint = replace(self._blueprint, n_train=len(fold.train.rows))
        if not self._is_plain:
            fitted = fold.fit(blueprint, self.watch)
            return lambda part, n_scores: fitted.predict(self.watch, part, n_scores)
        self.watch.lap("predict")
        try:
            predict = fit_on_frames(self._sample, fold.train.rows, blueprint)
        finally:
            self.watch.lap("fit")
        return lambda part, n_scores: predict(part.rows, n_scores)

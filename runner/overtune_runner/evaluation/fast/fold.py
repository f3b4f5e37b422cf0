"""Fits trials on one fold. The learner gets the very matrix that the plain pipeline would give it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.preprocessing import Normalizer

from overtune_runner.core.cache import Cache
from overtune_runner.core.dataset import Sample
from overtune_runner.core.splitting import Fold
from overtune_runner.core.stopwatch import Stopwatch
from overtune_runner.core.types import Array, Estimator
from overtune_runner.evaluation.fast.encoding import Encoding
from overtune_runner.evaluation.fast.lookup import CodedRows, Lookup
from overtune_runner.evaluation.fast.predictors import Predictor, predictor_for
from overtune_runner.evaluation.fast.scaling import Scaling, fit_scaling
from overtune_runner.evaluation.fast.shortcuts import remembered_information
from overtune_runner.space.estimators import class_scores
from overtune_runner.space.pipeline import Blueprint, to_float32

# A block of rows stays in the processor's cache from the lookup to the prediction.
BLOCK_CELLS = 1 << 17
MIN_BLOCK_ROWS = 2048


@dataclass
class FittedTrial:
    encode: Callable[[CodedRows], Lookup]
    scaling: Scaling | None
    row_steps: list[Callable[[Array], Array]]
    learner: Estimator
    predictor: Predictor

    def blocks(self, part: CodedRows) -> Iterator[Array]:
        """Yield the learner's input in blocks of rows."""
        lookup = _scaled(self.encode(part), self.scaling)
        n_blocks = len(lookup) // max(MIN_BLOCK_ROWS, BLOCK_CELLS // len(lookup.sources))
        for rows in np.array_split(np.arange(len(lookup), dtype=np.uint32), max(1, n_blocks)):
            X = lookup.dense(rows)
            for step in self.row_steps:
                X = step(X)
            yield _finite(X) if self.row_steps else X

    def predict(self, watch: Stopwatch, part: CodedRows, n_scores: int = 0) -> Array:
        """Return labels or values or, if `n_scores` is set, a score for each of that many classes."""
        predictions = []
        for X in self.blocks(part):
            watch.lap("preprocess")
            predictions.append(class_scores(self.learner, X, n_scores) if n_scores else self.predictor(X))
            watch.lap("predict")
        return np.concatenate(predictions)


class FastFold:
    def __init__(self, sample: Sample, pool_levels: list[Array], fold: Fold, cache: Cache) -> None:
        self.train = CodedRows(sample.pool.take(fold.train), pool_levels)
        self.val = CodedRows(sample.pool.take(fold.val), pool_levels)
        self.search_val = None if fold.search_val is None else CodedRows(sample.pool.take(fold.search_val), pool_levels)
        self._encoding = Encoding(sample, pool_levels, self.train, cache)
        self._cache = cache
        self._all_rows = np.arange(len(fold.train), dtype=np.uint32)

    def fit(self, blueprint: Blueprint, watch: Stopwatch) -> FittedTrial:
        encode = partial(self._encoding.lookup, blueprint, selected=self._select(blueprint))
        lookup = encode(self.train)
        X = lookup.dense(self._all_rows)
        scaler, reducer = blueprint.build("scaler"), blueprint.build("reducer")
        row_steps: list[Callable[[Array], Array]] = []
        if scaling := fit_scaling(scaler, lookup, X, self._cache):
            X = _scaled(lookup, scaling).dense(self._all_rows)
        elif scaler != "passthrough":
            X = scaler.fit_transform(X)
            row_steps.append(_normalize if isinstance(scaler, Normalizer) else scaler.transform)
        if reducer != "passthrough":
            X = _finite(reducer.fit_transform(X))
            row_steps.append(reducer.transform)
        if blueprint.is_single_precision:
            X = _finite(to_float32(X))
            row_steps.append(to_float32)
        learner = blueprint.build("learner")
        watch.lap("preprocess")
        try:
            learner.fit(X, self.train.rows.y)
        finally:
            watch.lap("fit")
        return FittedTrial(
            encode,
            scaling,
            row_steps,
            learner,
            predictor_for(learner) if blueprint.models.takes_shortcuts(blueprint.config) else learner.predict,
        )

    def _select(self, blueprint: Blueprint) -> Array | None:
        selector = blueprint.build("selector")
        if selector == "passthrough":
            return None
        X = self._encoding.lookup(blueprint, self.train).dense(self._all_rows)
        y = self.train.rows.y
        if hasattr(selector, "score_func"):
            key = ("scores", self._encoding.key(blueprint), blueprint.parameters("selector")["score"])
            with remembered_information(self._cache):
                scores = self._cache.get(key, partial(selector.score_func, X, y))
            selector.score_func = lambda X, y: scores
        selected: Array = selector.fit(X, y).get_support(indices=True)
        if not len(selected):
            raise ValueError("The selector kept no feature.")
        return selected


def _scaled(lookup: Lookup, scaling: Scaling | None) -> Lookup:
    return lookup.with_values(_finite(scaling(lookup))) if scaling else lookup


def _normalize(X: Array) -> Array:
    norms = np.sqrt(np.einsum("ij,ij->i", X, X))
    norms[norms < 10 * np.spacing(1)] = 1.0
    X /= norms[:, None]
    return X


def _finite(X: Array) -> Array:
    """Check that all values are finite. This one check replaces scikit-learn's many."""
    if not np.isfinite(X).all():
        raise ValueError("Preprocessing gave NaN or infinite values.")
    return X

"""Fits one configuration on some rows."""

from dataclasses import dataclass, field
from time import monotonic

import numpy as np
from sklearn.dummy import DummyClassifier

from overtune.tune.features import Layout, build_features
from overtune.tune.learners import build_learner, features_of
from overtune_runner.core.cache import Cache
from overtune_runner.core.splitting import Fold
from overtune_runner.core.types import Array, Config, Estimator, Task
from overtune_runner.space.component import Context
from overtune_runner.space.estimators import class_scores

CACHE_BYTES = 1_000_000_000


@dataclass
class Fitter:
    """Fits configurations on subsets of the rows.

    A regression target is standardized. Predictions have one column per class, or one column of values.
    """

    X: Array
    y: Array
    layout: Layout
    task: Task
    seed: int
    _cache: Cache = field(default_factory=lambda: Cache(CACHE_BYTES))

    def prepare(self, kind: str, rows: Array) -> tuple[Estimator, Array]:
        features = build_features(kind, self.layout, Context(self.task, len(rows), self.seed))
        return features, features.fit_transform(self.X[rows], self.y[rows])

    def learn(self, config: Config, prepared: Array, rows: Array) -> Estimator:
        y = self.y[rows]
        if self.layout.n_classes and y.min() == y.max():
            return DummyClassifier().fit(prepared, y)
        return build_learner(config, Context(self.task, len(rows), self.seed)).fit(prepared, y)

    def validate(self, config: Config, fold: Fold) -> tuple[Array, float]:
        """Return a fold's validation predictions, and the seconds that they would take with nothing cached."""
        kind = features_of(config)

        def prepare_both() -> tuple[Array, Array, float]:
            started = monotonic()
            features, train = self.prepare(kind, fold.train)
            return train, features.transform(self.X[fold.val]), monotonic() - started

        train, val, seconds = self._cache.get((kind, fold.train.tobytes(), fold.val.tobytes()), prepare_both)
        started = monotonic()
        predicted = outputs(self.learn(config, train, fold.train), val, self.layout.n_classes)
        if not np.isfinite(predicted).all():
            raise FloatingPointError("The predictions are not finite.")
        return predicted, seconds + monotonic() - started

    def forget(self) -> None:
        self._cache = Cache(CACHE_BYTES)


def outputs(learner: Estimator, X: Array, n_classes: int) -> Array:
    return class_scores(learner, X, n_classes) if n_classes else np.asarray(learner.predict(X))[:, None]

"""Fits one configuration on some rows."""

from dataclasses import dataclass, field
from time import monotonic

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import has_fit_parameter

from overtune.tune.features import Layout, build_features
from overtune.tune.learners import build_learner, features_of
from overtune.tune.targets import TargetScale
from overtune_runner.core.cache import Cache
from overtune_runner.core.splitting import Fold
from overtune_runner.core.types import Array, Config, Estimator, Task
from overtune_runner.space.component import Context
from overtune_runner.space.estimators import class_scores

CACHE_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Member:
    weight: float
    features: str
    learner: Estimator


@dataclass(frozen=True)
class Blend:
    n_classes: int
    # Each kind of features that a member takes, as a fitted transformer.
    features: dict[str, Estimator]
    members: list[Member]
    target: TargetScale

    def outputs(self, X: Array) -> Array:
        """Return the members' weighted class probabilities, or their weighted standardized value."""
        prepared = {kind: features.transform(X) for kind, features in self.features.items()}
        each = (
            m.weight * self.target.bounded(outputs(m.learner, prepared[m.features], self.n_classes))
            for m in self.members
        )
        return np.asarray(sum(each))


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
    target: TargetScale = field(default_factory=TargetScale)
    row_weights: Array | None = None
    _cache: Cache = field(default_factory=lambda: Cache(CACHE_BYTES))

    def prepare(self, kind: str, rows: Array) -> tuple[Estimator, Array]:
        features = build_features(kind, self.layout, Context(self.task, len(rows), self.seed))
        return features, features.fit_transform(self.X[rows], self.y[rows])

    def learn(self, config: Config, prepared: Array, rows: Array) -> Estimator:
        y = self.y[rows]
        if self.layout.n_classes and y.min() == y.max():
            return DummyClassifier().fit(prepared, y)
        learner = build_learner(config, Context(self.task, len(rows), self.seed))
        # Nearest neighbours take no weights, so for them the weights only judge the result.
        if self.row_weights is None or not has_fit_parameter(learner, "sample_weight"):
            return learner.fit(prepared, y)
        return learner.fit(prepared, y, sample_weight=self.row_weights[rows])

    def fit_blend(self, configs: list[Config], weights: Array, rows: Array) -> Blend:
        features, members = {}, []
        chosen = [(config, float(weight)) for config, weight in zip(configs, weights, strict=True) if weight]
        # One kind of features is prepared at a time, so that only one copy of the rows is in memory.
        for kind in dict.fromkeys(features_of(config) for config, _ in chosen):
            features[kind], prepared = self.prepare(kind, rows)
            members += [
                Member(weight, kind, self.learn(config, prepared, rows))
                for config, weight in chosen
                if features_of(config) == kind
            ]
        return Blend(self.layout.n_classes, features, members, self.target)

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
        return self.target.bounded(predicted), seconds + monotonic() - started

    def forget(self) -> None:
        self._cache = Cache(CACHE_BYTES)


def outputs(learner: Estimator, X: Array, n_classes: int) -> Array:
    return class_scores(learner, X, n_classes) if n_classes else np.asarray(learner.predict(X))[:, None]

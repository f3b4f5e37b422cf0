"""Forests fitted to disjoint parts of the trials. Where they agree there is an effect, and the rest is noise."""

from functools import cached_property

import numpy as np
from ConfigSpace import ConfigurationSpace
from sklearn.ensemble import RandomForestRegressor

from overtune_runner.core.types import Array
from overtune_runner.optimizers.vectors import are_legal, switch_off_inactive

PARTS = 5
# Each forest's budget is this many trees times training rows.
WORK = 30_000
SAMPLED_POINTS = 40_000


def _for_forests(vectors: Array) -> Array:
    # Inactive parameters stay NaN. As a number below the range, they would pull its low end towards other learners.
    return vectors.astype(np.float32, order="C")


class Surrogates:
    def __init__(self, space: ConfigurationSpace, vectors: Array, losses: Array, splits: Array) -> None:
        """Fit the forests.

        `vectors` is (trials, parameters) with NaN where inactive, and `losses` is (trials, TARGETS).
        """
        self.space, self.active_trials = space, (~np.isnan(vectors)).sum(axis=0)
        self._random = np.random.RandomState(0)
        # Trials on one split share its luck, whichever optimizer ran them, so they stay together if they can.
        units = splits if splits.max() + 1 >= PARTS else np.arange(len(splits))
        parts = self._random.permutation(units.max() + 1)[units] % PARTS
        self.scale, X = np.where(losses.std(axis=0) > 0, losses.std(axis=0), 1), _for_forests(vectors)
        self._forests = []
        for own in (parts == part for part in range(PARTS)):
            trees = int(np.clip(WORK // own.sum(), 6, 20))
            rows, scaled = X[own], losses[own] / self.scale
            of_losses = RandomForestRegressor(trees, min_samples_leaf=2, max_features=0.7, random_state=0)
            # The MOE has trees of its own. It is small beside the losses, and its noise would spoil their splits.
            of_moe = RandomForestRegressor(trees, min_samples_leaf=10, max_features=0.5, max_depth=8, random_state=0)
            self._forests.append([of_losses.fit(rows, scaled[:, :2]), of_moe.fit(rows, scaled[:, 2])])

    def predict(self, vectors: Array) -> Array:
        """Return predictions of shape (forests, points, targets)."""
        X = _for_forests(vectors)

        def mean_of(forest: RandomForestRegressor) -> Array:
            return np.asarray(sum(tree.tree_.predict(X).reshape(len(X), -1) for tree in forest) / len(forest))

        means = [np.hstack(list(map(mean_of, pair))) for pair in self._forests]
        return np.asarray(np.array(means) * self.scale)

    def switched(self, raw: Array) -> tuple[Array, Array]:
        """Return the points with their inactive parameters set to NaN, and a mask of those that are not forbidden."""
        vectors = raw.T.copy()
        switch_off_inactive(self.space, vectors)
        return vectors.T, are_legal(self.space, vectors)

    @cached_property
    def sample(self) -> tuple[Array, Array]:
        """Random legal points in two forms: with a value for every parameter, and with inactive ones set to NaN."""
        raw = np.array(
            [parameter.sample_vector(SAMPLED_POINTS, seed=self._random) for parameter in self.space.values()]
        ).T
        vectors, legal = self.switched(raw)
        return raw[legal], np.asfortranarray(vectors[legal])

"""A forest fitted to a run's trials, and the early stop that rests on it (Makarova et al., 2022)."""

import numpy as np
from ConfigSpace import ConfigurationSpace
from sklearn.ensemble import RandomForestRegressor

from overtune_runner.core.trial import FULL_TIER, Trial, scored_in_tier
from overtune_runner.core.types import Array, Config
from overtune_runner.optimizers.vectors import encode, sample_vectors

FIRST_CHECK = 20
CANDIDATES = 2000
INACTIVE = -1.0


def for_trees(vectors: Array) -> Array:
    rounded = vectors.astype(np.float32, order="C")
    rounded[np.isnan(rounded)] = INACTIVE
    return rounded


class Surrogate:
    def __init__(self, vectors: Array, losses: Array, trees: int) -> None:
        # Leaves hold at least three trials, so that a lucky trial is pulled towards its neighbours.
        self._forest = RandomForestRegressor(trees, min_samples_leaf=3, max_features=0.8, random_state=0)
        self._forest.fit(for_trees(vectors), losses)

    def predict(self, vectors: Array) -> tuple[Array, Array]:
        """Return the mean and the standard deviation over the trees."""
        X = for_trees(vectors)
        by_tree = np.array([tree.tree_.predict(X)[:, 0] for tree in self._forest.estimators_])
        return by_tree.mean(axis=0), by_tree.std(axis=0)


class RegretBound:
    """Stops once all that the search could still gain is within the noise of cross-validation."""

    def __init__(self, space: ConfigurationSpace) -> None:
        self._space, self._tried = space, np.empty((0, len(space)))
        self._candidates = sample_vectors(space, CANDIDATES, seed=0)

    def reason(self, trials: list[Trial]) -> str | None:
        done = scored_in_tier(trials, FULL_TIER)
        configs, fold_losses = [t.config for t in done], np.array([t.outcome.searched.by_fold for t in done])
        return "regret bound" if done and done[-1] is trials[-1] and self.reached(configs, fold_losses) else None

    def reached(self, configs: list[Config], fold_losses: Array) -> bool:
        """Return whether to stop, given the successful trials so far.

        Each call must extend the previous call's lists.
        """
        t, k = len(configs), fold_losses.shape[-1]
        if t < FIRST_CHECK:
            return False
        if t > len(self._tried):
            self._tried = np.vstack([self._tried, encode(self._space, configs[len(self._tried) :])])
        losses = fold_losses.mean(axis=1)
        # As in the paper, the surrogate learns from the better half.
        better = losses.argsort(kind="stable")[: (t + 1) // 2]
        mean, spread = Surrogate(self._tried[better], losses[better], trees=10).predict(
            np.vstack([self._tried, self._candidates])
        )
        b = np.sqrt(0.4 * np.log(len(self._space) * t**2 * np.pi**2 / 0.6))
        regret = (mean + b * spread)[better].min() - (mean - b * spread).min()
        return bool(regret <= fold_losses[better[0]].std() * np.sqrt(1 / k + 1 / (k - 1)))

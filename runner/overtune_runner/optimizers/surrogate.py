"""SMAC's random forest, asked for whole arrays on one thread."""

from functools import cached_property
from typing import Self

import numpy as np
from smac import HyperparameterOptimizationFacade as Facade
from smac import Scenario
from smac.model.random_forest import RandomForest

from overtune_runner.aliases import Array
from overtune_runner.fast.shortcuts import shortcuts


class BatchedForest(RandomForest):
    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario.configspace, seed=scenario.seed, log_y=True)
        self._rf_opts = Facade.get_model(scenario)._rf_opts | {"n_jobs": 1}

    @cached_property
    def _inactive_values(self) -> Array:
        return super()._impute_inactive(np.full((1, len(self._configspace)), np.nan, dtype=np.float32))

    def _impute_inactive(self, X: Array) -> Array:
        # The trees work in float32 in any case.
        rounded = X.astype(np.float32)
        return np.where(np.isnan(rounded), self._inactive_values, rounded)

    def _train(self, X: Array, y: Array) -> Self:
        # scikit-learn allocates and clears room for SMAC's default of a million leaves, in every tree.
        # No tree can have more leaves than there are trials.
        self._rf_opts["max_leaf_nodes"] = len(X) + 2
        with shortcuts():
            super()._train(X, y)
        return self

    def _predict(self, X: Array, covariance_type: str | None = "diagonal") -> tuple[Array, Array]:
        assert self._rf is not None
        filled = self._impute_inactive(X)
        by_tree = np.column_stack([tree.tree_.predict(filled) for tree in self._rf.estimators_])
        return by_tree.mean(axis=1, keepdims=True), by_tree.var(axis=1, keepdims=True)

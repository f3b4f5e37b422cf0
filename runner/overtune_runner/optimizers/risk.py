"""Expected improvement that distrusts the components whose good scores were luck on other datasets."""

import numpy as np
from ConfigSpace import ConfigurationSpace
from ConfigSpace.hyperparameters import CategoricalHyperparameter
from smac.acquisition.function import EI

from overtune_runner.aliases import Array


class RiskAwareImprovement(EI):
    """The value is multiplied by exp(-r), for an expected MOE r standard deviations above the usual one."""

    def __init__(self, space: ConfigurationSpace, risks: dict[str, float], log: bool) -> None:
        super().__init__(log=log)
        self._by_position = {
            space.index_of[name]: np.array([risks.get(f"{name}={choice}", 0.0) for choice in parameter.choices])
            for name, parameter in space.items()
            if isinstance(parameter, CategoricalHyperparameter) and name in space.unconditional_hyperparameters
        }

    def _compute(self, X: Array) -> Array:
        risk = sum(by_choice[X[:, position].astype(int)] for position, by_choice in self._by_position.items())
        return np.asarray(super()._compute(X) * np.exp(-np.reshape(risk, (-1, 1))))

"""Acquisition functions of a surrogate's mean and variance. Higher is better."""

from collections.abc import Callable

import numpy as np
from ConfigSpace import CategoricalHyperparameter, ConfigurationSpace
from scipy.special import ndtr

from overtune_runner.core.types import Array


def expected_improvement(mean: Array, variance: Array, best: float) -> Array:
    spread = np.sqrt(variance)
    z = (best - mean) / spread
    return np.asarray(spread * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi)))


def expected_improvement_of_logs(mean: Array, variance: Array, best: float) -> Array:
    """Return the expected improvement in cost, where the surrogate and `best` are on the log scale."""
    spread = np.sqrt(variance)
    z = (best - mean) / spread
    return np.asarray(np.exp(best) * ndtr(z) - np.exp(variance / 2 + mean) * ndtr(z - spread))


def confidence_bound(mean: Array, variance: Array, n_parameters: int, n_trials: int) -> Array:
    """Return the negative lower confidence bound, which widens with the number of trials as SMAC's does."""
    return np.asarray(np.sqrt(2 * np.log(n_parameters * n_trials**2) * variance) - mean)


def risk_discount(space: ConfigurationSpace, risks: dict[str, float]) -> Callable[[Array], Array]:
    """Return a function that discounts configurations by exp(-r).

    r is how many standard deviations their components' MOE lay above the usual on other datasets.
    """
    by_position = {
        space.index_of[name]: np.array([risks.get(f"{name}={choice}", 0.0) for choice in parameter.choices])
        for name, parameter in space.items()
        if isinstance(parameter, CategoricalHyperparameter) and name in space.unconditional_hyperparameters
    }
    return lambda X: np.exp(-sum(risk[X[:, position].astype(int)] for position, risk in by_position.items()))

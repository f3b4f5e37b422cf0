"""Bayesian optimization with the Gaussian process and the settings of SMAC's black-box facade."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from smac import BlackBoxFacade, Scenario
from smac.model.gaussian_process import GaussianProcess
from smac.utils.configspace import get_types

from overtune_runner.core.compiled import kernel
from overtune_runner.core.types import Array
from overtune_runner.optimizers.acquisition import expected_improvement
from overtune_runner.optimizers.base import Problem
from overtune_runner.optimizers.bo import Bo, Surrogate
from overtune_runner.optimizers.forest import TINY


class MaternProcess:
    """A Gaussian process whose kernel SMAC fits.

    Its predictions equal SMAC's, which are too slow for a local search.
    """

    def __init__(self, problem: Problem) -> None:
        self._kernel = BlackBoxFacade.get_kernel(Scenario(problem.space, "run", problem.scratch, seed=problem.seed))
        # A pipeline space has a hundred length scales. Each fit starts from the last one's, with no restarts.
        self.model = GaussianProcess(problem.space, self._kernel, n_restarts=0, normalize_y=True, seed=problem.seed)
        self._is_choice = np.array(get_types(problem.space)[0]) > 0

    def fit(self, X: Array, costs: Array) -> Array:
        self.model.train(X, costs[:, None])
        self._trials, self._centre, self._spread = X, costs.mean(), costs.std() or 1.0
        # The kernel lists the numbers' length scales before the choices'.
        self._amplitude, *scales, self._noise = np.exp(self._kernel.theta)
        self._weights = np.array(scales)[self._is_choice.argsort(kind="stable").argsort()] ** -2.0
        factor = cholesky(self._covariance(X) + self._noise * np.eye(len(X)), lower=True)
        self._whitening = solve_triangular(factor, np.eye(len(X)), lower=True).T
        self._whitened_costs = (costs - self._centre) / self._spread @ self._whitening
        return costs

    def predict(self, X: Array) -> tuple[Array, Array]:
        whitened = self._covariance(X) @ self._whitening
        variance = (self._amplitude + self._noise - np.vecdot(whitened, whitened)).clip(TINY)
        return self._centre + self._spread * (whitened @ self._whitened_costs), self._spread**2 * variance

    def _covariance(self, X: Array) -> Array:
        correlations = np.zeros((len(X), len(self._trials)))
        _correlate(np.ascontiguousarray(X), self._trials, self._weights, self._is_choice, correlations)
        return np.asarray(self._amplitude * correlations)


@kernel("void(f8[:, ::1], f8[:, ::1], f8[::1], b1[::1], f8[:, ::1])")
def _correlate(X: Array, trials: Array, weights: Array, is_choice: Array, correlations: Array) -> None:
    """Compute a Matern kernel on numbers times a Hamming kernel on choices, or 0 if the active parameters differ."""
    active, counts = np.empty(X.shape[1], np.int64), np.zeros(len(trials), np.int64)
    for trial in range(len(trials)):
        for value in trials[trial]:
            counts[trial] += not np.isnan(value)
    for row in range(len(X)):
        count = 0
        for column in range(X.shape[1]):
            active[count] = column
            count += not np.isnan(X[row, column])
        for trial in range(len(trials)):
            squares, mismatches = 0.0 if counts[trial] == count else np.nan, 0.0
            for place in range(count):
                column = active[count - 1 - place]
                gap = X[row, column] - trials[trial, column]
                if np.isnan(gap + squares):
                    break
                if is_choice[column]:
                    mismatches += weights[column] * (gap != 0)
                else:
                    squares += weights[column] * gap * gap
            else:
                distance = np.sqrt(5 * squares)
                correlations[row, trial] = (1 + distance + distance**2 / 3) * np.exp(-distance - mismatches / 2)


class GaussianProcessBo(Bo):
    batch = 1
    random_share = 0.0845
    random_candidates = 1000
    design_per_parameter = 8
    improvement = staticmethod(expected_improvement)

    def make_surrogate(self) -> Surrogate:
        return MaternProcess(self.problem)

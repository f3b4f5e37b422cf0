"""SMAC's facade with faster parts plugged in. It makes the same proposals as `smac`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from ConfigSpace import Configuration
from scipy.stats.qmc import Sobol
from smac import HyperparameterOptimizationFacade as Facade
from smac import Scenario
from smac.acquisition.maximizer import LocalSearch, RandomSearch
from smac.initial_design import SobolInitialDesign
from smac.intensifier import Intensifier
from smac.main.config_selector import ConfigSelector
from smac.runhistory import TrialInfo

from overtune_runner.aliases import Array
from overtune_runner.optimizers.stock_smac import StockSmac
from overtune_runner.optimizers.surrogate import BatchedForest
from overtune_runner.optimizers.vectors import legal_from_cube, sample_vectors


class FastSmac(StockSmac):
    saves_each_step = False

    def components(self, scenario: Scenario) -> dict[str, Any]:
        maximizer = Facade.get_acquisition_maximizer(scenario)
        maximizer._random_search = ArrayRandomSearch(scenario, self.candidates, max(10, self.problem.spec.batch or 0))
        maximizer._local_search = ConditionalLocalSearch(scenario.configspace, seed=scenario.seed)
        return super().components(scenario) | {
            "model": BatchedForest(scenario),
            "acquisition_maximizer": maximizer,
            "initial_design": ArraySobolDesign(scenario),
            "config_selector": HashedSelector(scenario),
            "intensifier": EachOnce(scenario),
        }

    def candidates(self, count: int) -> Array:
        return sample_vectors(self.problem.space, count)


class ArrayRandomSearch(RandomSearch):
    """Scores 10,000 random candidates as one array. Only the few that are used become Configurations."""

    def __init__(self, scenario: Scenario, candidates: Callable[[int], Array], kept: int) -> None:
        super().__init__(scenario.configspace, seed=scenario.seed)
        self._candidates, self._kept = candidates, kept

    def _maximize(
        self, previous_configs: list[Configuration], n_points: int, _sorted: bool = False
    ) -> list[tuple[float, Configuration]]:
        assert self._acquisition_function
        vectors = self._candidates(n_points).T
        values = self._acquisition_function._compute(vectors)[:, 0]
        values[np.isnan(values)] = -np.finfo(float).max
        best = np.lexsort((self._rng.rand(n_points), values))[::-1][: self._kept]
        return [(values[row], Configuration(self._configspace, vector=vectors[row].copy())) for row in best]


class ConditionalLocalSearch(LocalSearch):
    """Skips a walk that cannot move.

    SMAC 2.4 scores a neighbour only if its vector differs in exactly one place. An inactive
    parameter is NaN, which differs from itself, so from a point with two of them every neighbour
    is built and then thrown away.
    """

    def _search(self, start_points: list[Configuration]) -> list[tuple[float, Configuration]]:
        if any(np.isnan(point.get_array()).sum() < 2 for point in start_points):
            return super()._search(start_points)
        # The walk would have drawn one seed per step. Later ties are broken by the same stream.
        self._rng.randint(0, 100_000, size=len(start_points) * self._n_steps_plateau_walk)
        assert self._acquisition_function
        return list(zip(self._acquisition_function(start_points)[:, 0], start_points, strict=True))


class ArraySobolDesign(SobolInitialDesign):
    """The same points, without building a Configuration for each parameter that is switched off."""

    def _select_configurations(self) -> list[Configuration]:
        points = Sobol(len(self._configspace), seed=self._rng.randint(10_000_000)).random(self._n_configs)
        configurations = legal_from_cube(self._configspace, points)
        for configuration in configurations:
            configuration.origin = "Initial Design: Sobol"
        return configurations


class _Seen:
    """The two list operations that the selector uses, on a set."""

    def __init__(self, configurations: Iterable[Configuration]) -> None:
        self._keys = {self._key(configuration) for configuration in configurations}

    @staticmethod
    def _key(configuration: Configuration) -> frozenset[tuple[str, Any]]:
        return frozenset(dict(configuration).items())

    def append(self, configuration: Configuration) -> None:
        self._keys.add(self._key(configuration))

    def __contains__(self, configuration: Configuration) -> bool:
        return self._key(configuration) in self._keys

    def __len__(self) -> int:
        return len(self._keys)


class HashedSelector(ConfigSelector):
    @property  # type: ignore[override]
    def _processed_configs(self) -> _Seen:
        return self._seen

    @_processed_configs.setter
    def _processed_configs(self, configurations: list[Configuration]) -> None:
        self._seen = _Seen(configurations)

    def _get_x_best(self, X: Array) -> tuple[Array, float]:
        assert self._model
        costs = self._model.predict_marginalized(X)[0][:, 0]
        return X[costs.argmin()], costs.min()


class EachOnce(Intensifier):
    """With a deterministic objective, intensification comes down to one trial per configuration."""

    def __iter__(self) -> Iterator[TrialInfo]:
        return (TrialInfo(configuration, seed=0) for configuration in self.config_generator)

    def update_incumbents(self, config: Configuration) -> None:
        """Proposals do not depend on the incumbent, and the warehouse finds it from the trace."""

"""Bayesian optimization that starts from a user's belief, and trusts it less with each trial."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from ConfigSpace import Configuration, ConfigurationSpace
from scipy import stats
from smac import Scenario
from smac.acquisition.function import EI
from smac.initial_design import RandomInitialDesign

from overtune_runner.aliases import Array, Config
from overtune_runner.errors import OvertuneError, unknown
from overtune_runner.optimizers.bo import FastSmac
from overtune_runner.optimizers.vectors import choices_of, from_unit, is_numeric, sample_vectors

# The share of a number's prior that is uniform, so that a wrong belief rules nothing out.
DOUBT = 0.1
INITIAL_TRIALS = 8
GOOD_SHARE = 0.05


class Prior:
    """A number is normal about its given value, with `width` of its range. A given choice has 1 - `width`."""

    def __init__(self, space: ConfigurationSpace, beliefs: Config, width: float) -> None:
        for name, value in beliefs.items():
            if name not in space:
                raise OvertuneError(unknown("parameter in `prior`", name, space))
            if not space[name].legal_value(value):
                raise OvertuneError(f"`prior` gives {name} the value {value!r}, which it cannot take: {space[name]}.")
        self._space, self._width = space, width
        self._centres = {name: float(space[name].to_vector(value)) for name, value in beliefs.items()}

    def log_ratio(self, X: Array) -> Array:
        """Of its density to the uniform one. An inactive parameter has no say."""
        total = np.zeros(len(X))
        for name, centre in self._centres.items():
            parameter, x = self._space[name], X[:, self._space.index_of[name]]
            if is_numeric(parameter):
                ratio = np.log((1 - DOUBT) * self._normal(centre).pdf(x) + DOUBT)
            else:
                others = self._width / max(parameter.size - 1, 1)
                ratio = np.log(np.where(x == centre, 1 - self._width, others) * parameter.size)
            total += np.where(np.isnan(x), 0, ratio)
        return total

    def sample(self, count: int) -> Array:
        return sample_vectors(self._space, count, {name: partial(self._draw, name) for name in self._centres})

    def _normal(self, centre: float) -> Any:
        return stats.truncnorm(-centre / self._width, (1 - centre) / self._width, centre, self._width)

    def _draw(self, name: str, size: int) -> Array:
        parameter, centre, random = self._space[name], self._centres[name], self._space.random
        if is_numeric(parameter):
            return from_unit(parameter, self._normal(centre).ppf(random.rand(size)))
        others = [v for choice in choices_of(parameter) if (v := parameter.to_vector(choice)) != centre] or [centre]
        return np.where(random.rand(size) < self._width, random.choice(others, size), centre)


class PiBo(FastSmac):
    """Hvarfner et al., 2022: expected improvement times prior^(beta / t).

    SMAC's own version takes no account of inactive parameters.
    """

    @cached_property
    def prior(self) -> Prior:
        return Prior(self.problem.space, self.problem.spec.prior or {}, self.problem.spec.prior_width)

    def candidates(self, count: int) -> Array:
        return np.hstack([self.prior.sample(count // 2), super().candidates(count - count // 2)])

    def components(self, scenario: Scenario) -> dict[str, Any]:
        space, beta = scenario.configspace, self.problem.spec.beta
        space.seed(scenario.seed)
        drawn = self.prior.sample(max(1, min(INITIAL_TRIALS, scenario.n_trials // 4))).T
        first = [Configuration(space, vector=vector.copy(), origin="Initial Design: prior") for vector in drawn]
        design = RandomInitialDesign(scenario, n_configs=0, additional_configs=first)
        return super().components(scenario) | {"initial_design": design, "acquisition_function": self.acquisition(beta)}

    def acquisition(self, beta: float | None) -> EI:
        return _PriorWeighted(self.prior, beta or self.problem.iterations / 10)


class BoPro(PiBo):
    """Souza et al., 2021: the prior times P(good)^(t / beta)."""

    def acquisition(self, beta: float | None) -> EI:
        return _PseudoPosterior(self.prior, beta or 10)


class _PriorWeighted(EI):
    """Values are logarithms, since the powers overflow."""

    def __init__(self, prior: Prior, beta: float) -> None:
        super().__init__(log=True)
        self._prior, self._beta, self._initial = prior, beta, 0

    def _update(self, **state: Any) -> None:
        super()._update(**state)
        self._initial = self._initial or state["num_data"]
        self._t = 1 + state["num_data"] - self._initial

    def _compute(self, X: Array) -> Array:
        improvement = np.log(np.nan_to_num(super()._compute(X)).clip(1e-300))
        return np.asarray(improvement + self._beta / self._t * self._prior.log_ratio(X)[:, None])


class _PseudoPosterior(_PriorWeighted):
    def _update(self, **state: Any) -> None:
        super()._update(**state)
        assert self._model
        self._good = np.quantile(self._model.predict_marginalized(state["X"])[0], GOOD_SHARE)

    def _compute(self, X: Array) -> Array:
        assert self._model
        mean, variance = self._model.predict_marginalized(X)
        good = stats.norm.logcdf((self._good - mean) / np.sqrt(variance))
        return np.asarray(self._prior.log_ratio(X)[:, None] + self._t / self._beta * good)

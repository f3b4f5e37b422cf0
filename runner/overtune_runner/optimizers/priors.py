"""Bayesian optimization that starts from a user's belief, and trusts it less with each trial."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import chain, islice

import numpy as np
from ConfigSpace import ConfigurationSpace
from scipy.special import log_ndtr, logit, ndtr, ndtri

from overtune_runner.core.errors import OvertuneError, unknown_choice
from overtune_runner.core.types import Array, Config
from overtune_runner.optimizers.bo import Bo, Score
from overtune_runner.optimizers.vectors import BATCH, choices_of, from_unit, is_numeric, legal_rows, random_vectors
from overtune_runner.study.optimizer_spec import PriorSpec

# The share of a number's prior that is uniform, so that a wrong belief rules nothing out.
DOUBT = 0.1
INITIAL_TRIALS = 8
GOOD_SHARE = 0.05
# BOPrO keeps its prior this far from 0 and 1.
PRIOR_FLOOR = 1e-8


class Prior:
    """A user's belief about good parameter values.

    A number is normal around its given value, with a standard deviation of `width` times its range. A given choice has
    the probability 1 - `width`.
    """

    def __init__(self, space: ConfigurationSpace, beliefs: Config, width: float) -> None:
        for name, value in beliefs.items():
            if name not in space:
                raise OvertuneError(unknown_choice("parameter in `prior`", name, space))
            if not space[name].legal_value(value):
                raise OvertuneError(f"`prior` gives {name} the value {value!r}, which it cannot take: {space[name]}.")
        self._space, self._width = space, width
        self._centres = {name: float(space[name].to_vector(value)) for name, value in beliefs.items()}

    def log_ratio(self, X: Array) -> Array:
        """Return the log ratio of the prior's density to the uniform density, ignoring inactive parameters."""
        ratios = (self._log_ratio(name, X[:, self._space.index_of[name]]) for name in self._centres)
        return np.asarray(sum(map(np.nan_to_num, ratios)))

    @cached_property
    def highest_log_ratio(self) -> float:
        return sum(max(0.0, float(self._log_ratio(name, np.array(centre)))) for name, centre in self._centres.items())

    def draws(self, random: np.random.RandomState) -> Iterator[Array]:
        return random_vectors(self._space, random, {name: partial(self._draw, name, random) for name in self._centres})

    def modes(self, random: np.random.RandomState) -> Array:
        """Return configurations with every believed value and the rest at random, or none if that is forbidden."""
        columns = np.array([parameter.sample_vector(BATCH, seed=random) for parameter in self._space.values()], float)
        for name, centre in self._centres.items():
            columns[self._space.index_of[name]] = centre
        modes = legal_rows(self._space, columns)
        return np.asarray(modes[np.argsort(-self.log_ratio(modes), kind="stable")])

    def _log_ratio(self, name: str, x: Array) -> Array:
        parameter, centre = self._space[name], self._centres[name]
        if is_numeric(parameter):
            low, high = self._tails(centre)
            density = np.exp(-(((x - centre) / self._width) ** 2) / 2) / (np.sqrt(2 * np.pi) * self._width)
            return np.asarray(np.log((1 - DOUBT) * density / (high - low) + DOUBT))
        probability = np.where(x == centre, 1 - self._width, self._width / max(parameter.size - 1, 1))
        return np.where(np.isnan(x), np.nan, np.log(probability * parameter.size))

    def _tails(self, centre: float) -> tuple[float, float]:
        """Return the normal distribution's CDF at the two ends of the range."""
        return ndtr(-centre / self._width), ndtr((1 - centre) / self._width)

    def _draw(self, name: str, random: np.random.RandomState, size: int) -> Array:
        parameter, centre = self._space[name], self._centres[name]
        if is_numeric(parameter):
            drawn = centre + self._width * ndtri(random.uniform(*self._tails(centre), size))
            return from_unit(parameter, drawn.clip(0, 1))
        others = [v for choice in choices_of(parameter) if (v := parameter.to_vector(choice)) != centre] or [centre]
        return np.where(random.rand(size) < self._width, random.choice(others, size), centre)


class PriorGuided(Bo):
    """Bayesian optimization whose design, and half of whose random candidates, come from a prior.

    Its acquisition values are logarithms.
    """

    options: PriorSpec
    batch = 1
    random_candidates = 1000
    _design_answers = 0

    @cached_property
    def prior(self) -> Prior:
        return Prior(self.problem.space, self.options.prior, self.options.prior_width)

    def design(self) -> Iterable[Array]:
        return islice(self.prior.draws(self.problem.stream("design")), self.problem.design_size(INITIAL_TRIALS))

    def candidates(self) -> Iterator[Array]:
        return chain.from_iterable(
            zip(self.prior.draws(self.problem.stream("prior")), super().candidates(), strict=False)
        )

    def step(self, n_answers: int) -> int:
        """Return the papers' t, which is 1 for the first surrogate and grows with each trial."""
        self._design_answers = self._design_answers or n_answers
        return 1 + n_answers - self._design_answers


class PiBo(PriorGuided):
    """piBO (Hvarfner et al., 2022) starts at the prior's mode, and weights improvement by prior^(beta / t)."""

    def design(self) -> Iterable[Array]:
        mode = self.prior.modes(self.problem.stream("mode"))[:1]
        return islice(chain(mode, super().design()), self.problem.design_size(INITIAL_TRIALS))

    def acquisition(self, X: Array, targets: Array) -> Score:
        improvement = super().acquisition(X, targets)
        power = (self.options.beta or self.problem.iterations / 10) / self.step(len(X))
        return lambda points: np.log(improvement(points).clip(1e-300)) + power * self.prior.log_ratio(points)


class BoPro(PriorGuided):
    """BOPrO (Souza et al., 2021) maximizes prior x P(good)^(t / beta) over (1 - prior) x P(bad)^(t / beta)."""

    def acquisition(self, X: Array, targets: Array) -> Score:
        threshold, power = np.quantile(targets, GOOD_SHARE), self.step(len(X)) / (self.options.beta or 10)

        def log_odds(points: Array) -> Array:
            belief = np.exp(self.prior.log_ratio(points) - self.prior.highest_log_ratio)
            mean, variance = self.surrogate.predict(points)
            z = (threshold - mean) / np.sqrt(variance)
            return np.asarray(logit(belief.clip(PRIOR_FLOOR, 1 - PRIOR_FLOOR)) + power * (log_ndtr(z) - log_ndtr(-z)))

        return log_odds

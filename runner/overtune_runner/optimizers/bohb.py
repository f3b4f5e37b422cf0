"""BOHB (Falkner, Klein and Hutter, 2018): Hyperband, with new configurations from a ratio of kernel densities."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.special import logsumexp
from scipy.stats import truncnorm

from overtune_runner.core.types import Array
from overtune_runner.optimizers.base import Problem, Proposal, distinct
from overtune_runner.optimizers.hyperband import Hyperband
from overtune_runner.optimizers.listed import after_warm_start
from overtune_runner.optimizers.random_search import random_draws
from overtune_runner.optimizers.vectors import decode, encode, is_numeric, to_unit, vectors_from_cube

RANDOM_SHARE, GOOD_SHARE = 1 / 3, 0.15
CANDIDATES = 64
# Candidates are drawn from kernels this much wider than the density's own.
WIDENING = 3
MIN_BANDWIDTH = 1e-3


class KernelDensity:
    """A density on the unit cube, with a Gaussian kernel for numbers and an Aitchison-Aitken kernel for choices."""

    def __init__(self, points: Array, n_choices: Array, n_active: int, random: np.random.RandomState) -> None:
        self._n_choices, self._random = n_choices, random
        # An inactive parameter takes its value from a point that has it, or failing that at random.
        self._points = points.copy()
        for column in self._points.T:
            missing = np.isnan(column)
            column[missing] = random.choice(
                random.rand(len(column)) if missing.all() else column[~missing], missing.sum()
            )
        scott = 1.06 * self._points.std(axis=0) * len(points) ** (-1 / (4 + n_active))
        self._bandwidths = scott.clip(MIN_BANDWIDTH)

    def sample(self, count: int) -> Array:
        centres, width = self._points[self._random.randint(len(self._points), size=count)], WIDENING * self._bandwidths
        numbers = truncnorm.rvs(-centres / width, (1 - centres) / width, centres, width, random_state=self._random)
        is_kept = self._random.rand(*centres.shape) >= self._bandwidths
        return np.where(self._n_choices, np.where(is_kept, centres, self._random.rand(*centres.shape)), numbers)

    def log_density(self, X: Array) -> Array:
        """Return the log density of each row's active parameters, up to a term that all densities share."""
        X, width, sizes = X[:, None], self._bandwidths, self._n_choices
        of_number = -(((X - self._points) / width) ** 2) / 2 - np.log(width)
        is_same = np.floor(X * sizes) == np.floor(self._points * sizes)
        of_choice = np.where(is_same, np.log(1 - width), np.log(width / (sizes - 1).clip(1)))
        terms = np.where(np.isnan(X), 0, np.where(sizes, of_choice, of_number))
        return np.asarray(logsumexp(terms.sum(axis=2), axis=1) - np.log(len(self._points)))


class Bohb(Hyperband):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._random = problem.stream("bohb")
        self._n_choices = np.array([0 if is_numeric(p) else p.size for p in problem.space.values()])
        self._answers: dict[float, list[tuple[float, Array]]] = defaultdict(list)
        # The most parameters that any trial had. Counting those of all learners would never let a model be fitted.
        self._n_active = 0

    def new_configurations(self) -> Iterator[Proposal]:
        return distinct(after_warm_start(self.problem, self._drawn_or_modelled()))

    def observe(self, proposal: Proposal, loss: float) -> None:
        space = self.problem.space
        self._answers[proposal.fidelity].append((loss, to_unit(space, encode(space, [proposal.config]))[0]))
        self._n_active = max(self._n_active, len(proposal.config))

    def _drawn_or_modelled(self) -> Iterator[Proposal]:
        draws = random_draws(self.problem)
        while True:
            informed = [fidelity for fidelity, answers in self._answers.items() if len(answers) >= self._n_active + 3]
            is_modelled = informed and self._random.rand() >= RANDOM_SHARE
            yield (is_modelled and self._most_promising(self._answers[max(informed)])) or next(draws)

    def _most_promising(self, answers: list[tuple[float, Array]]) -> Proposal | None:
        space, ranked = self.problem.space, np.array([point for _, point in sorted(answers, key=lambda pair: pair[0])])
        n_good = max(self._n_active + 1, int(GOOD_SHARE * len(ranked)))
        n_bad = max(self._n_active + 1, len(ranked) - n_good)
        good, bad = (
            KernelDensity(points, self._n_choices, self._n_active, self._random)
            for points in (ranked[:n_good], ranked[-n_bad:])
        )
        if not len(vectors := vectors_from_cube(space, good.sample(CANDIDATES))):
            return None
        points = to_unit(space, vectors)
        return Proposal(decode(space, vectors[np.argmax(good.log_density(points) - bad.log_density(points))]))

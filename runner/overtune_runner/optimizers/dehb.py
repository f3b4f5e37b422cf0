"""DEHB (Awad, Mallik and Hutter, 2021): Hyperband's rungs, each with a population under differential evolution.

The authors' package needs NumPy 1, so it cannot be installed beside overtune.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from overtune_runner.core.types import Array, Config
from overtune_runner.optimizers.base import Optimizer, Problem, Proposal
from overtune_runner.optimizers.hyperband import Brackets
from overtune_runner.optimizers.listed import WARM_START
from overtune_runner.optimizers.vectors import decode, encode, to_unit, vectors_from_cube
from overtune_runner.study.optimizer_spec import FidelitySpec

MUTATION, CROSSOVER = 0.5, 0.5


@dataclass
class Member:
    point: Array
    loss: float = np.inf


class Dehb(Optimizer):
    options: FidelitySpec
    may_repeat = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._random = np.random.RandomState(problem.seed)
        self._brackets = Brackets(self.options.rate, self.options.min_fidelity)
        self._top = self._brackets.top
        # A rung's population has the most configurations that any bracket runs there.
        sizes = [
            max(size for b in range(self._top + 1) for r, size in self._brackets.rungs(b) if r == rung)
            for rung in range(self._top + 1)
        ]
        self._populations = [[Member(self._random.rand(len(problem.space))) for _ in range(size)] for size in sizes]
        self._warm_start, self._turns = list(problem.warm_start), [0] * len(sizes)
        self._proposals = self._schedule()

    def ask(self) -> Proposal:
        return next(self._proposals)

    def tell(self, loss: float) -> None:
        if loss <= self._target.loss:
            self._target.point, self._target.loss = self._point, loss

    def _schedule(self) -> Iterator[Proposal]:
        for number in count():
            for place, (rung, size) in enumerate(self._brackets.rungs(number % (self._top + 1))):
                own, below = (
                    self._populations[rung],
                    sorted(self._populations[rung - 1], key=lambda member: member.loss),
                )
                pool = below[:size] if place else own
                # In the first round of brackets, the best of the rung below move up unchanged, each once.
                rising = (
                    [m for m in below if not any(m.point is other.point for other in own)]
                    if place and number <= self._top
                    else []
                )
                for _ in range(size):
                    self._target = own[self._turns[rung] % len(own)]
                    self._turns[rung] += 1
                    promoted = rising.pop(0) if rising else None
                    yield Proposal(*self._next(promoted, pool if number else None), self._brackets.fidelity(rung))

    def _next(self, promoted: Member | None, pool: list[Member] | None) -> tuple[Config, str]:
        space = self.problem.space
        if self._warm_start and not promoted:
            point = to_unit(space, encode(space, [config := self._warm_start.pop(0)]))[0]
            self._point = np.where(np.isnan(point), self._random.rand(len(space)), point)
            return config, WARM_START
        while True:
            self._point = promoted.point if promoted else self._child(pool) if pool else self._random.rand(len(space))
            for vector in vectors_from_cube(space, self._point[None]):
                return decode(space, vector), "model" if promoted or pool else "random"
            promoted, pool = None, pool if self._random.rand() < 0.9 else None

    def _child(self, pool: list[Member]) -> Array:
        """Create a child by rand/1 mutation and binomial crossover. A pool of under three is filled from all rungs."""
        others = [member for population in self._populations for member in population]
        parents = pool + [others[place] for place in self._random.permutation(len(others))[: max(0, 3 - len(pool))]]
        a, b, c = (parents[place].point for place in np.resize(self._random.permutation(len(parents)), 3))
        crossed = self._random.rand(len(a)) < CROSSOVER
        crossed[self._random.randint(len(a))] = True
        child = np.where(crossed, a + MUTATION * (b - c), self._target.point)
        return np.where((child < 0) | (child > 1), self._random.rand(len(a)), child)

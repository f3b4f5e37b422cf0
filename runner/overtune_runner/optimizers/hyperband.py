"""Successive halving and Hyperband (Li et al., 2018), over the share of the training rows."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice, repeat

from overtune_runner.optimizers.base import Optimizer, Problem, Proposal, distinct
from overtune_runner.optimizers.bo import Bo
from overtune_runner.optimizers.listed import after_warm_start
from overtune_runner.optimizers.random_search import random_draws
from overtune_runner.study.optimizer_spec import FidelitySpec


@dataclass(frozen=True)
class Brackets:
    """Rungs count from 0 at the lowest fidelity up to `top`. A bracket has the number of its first rung."""

    rate: int
    min_fidelity: float

    @property
    def top(self) -> int:
        # The margin keeps a rung whose fidelity is exactly the lowest allowed.
        return int(-math.log(self.min_fidelity, self.rate) + 1e-9)

    def fidelity(self, rung: int) -> float:
        return float(self.rate ** (rung - self.top))

    def rungs(self, bracket: int) -> list[tuple[int, int]]:
        """Return each of the bracket's rungs with its number of configurations."""
        steps = self.top - bracket
        first = math.ceil(self.rate**steps * (self.top + 1) / (steps + 1))
        return [(bracket + step, first // self.rate**step) for step in range(steps + 1)]


class Hyperband(Optimizer):
    options: FidelitySpec

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.brackets = Brackets(self.options.rate, self.options.min_fidelity)
        self._new, self._proposals = self.new_configurations(), self._schedule()

    def ask(self) -> Proposal | None:
        return next(self._proposals, None)

    def tell(self, loss: float) -> None:
        self._loss = loss

    def new_configurations(self) -> Iterator[Proposal]:
        return distinct(after_warm_start(self.problem, random_draws(self.problem)))

    def bracket_order(self) -> Iterable[int]:
        return cycle(range(self.brackets.top + 1))

    def entrants(self, count: int) -> Iterable[Proposal]:
        """Return a bracket's configurations, each drawn only after the previous one has been evaluated."""
        return islice(self._new, count)

    def observe(self, proposal: Proposal, loss: float) -> None:
        """Record a trial's loss. Plain Hyperband draws at random, so it ignores the loss."""

    def _schedule(self) -> Iterator[Proposal]:
        for bracket in self.bracket_order():
            ranked: list[Proposal] = []
            for rung, size in self.brackets.rungs(bracket):
                answered = []
                for member in ranked[:size] or self.entrants(size):
                    yield (proposal := replace(member, fidelity=self.brackets.fidelity(rung)))
                    self.observe(proposal, self._loss)
                    answered.append((self._loss, replace(member, acquisition=None)))
                if not answered:
                    return
                ranked = [member for _, member in sorted(answered, key=lambda pair: pair[0])]


class Halving(Hyperband):
    def bracket_order(self) -> Iterable[int]:
        return repeat(0)


class SmacHyperband(Hyperband):
    """Hyperband whose new configurations come from `bo`'s forest, on the highest fidelity that has trials."""

    def new_configurations(self) -> Iterator[Proposal]:
        self._bo = Bo(self.problem)
        return iter(self._bo.ask, None)

    def entrants(self, count: int) -> Iterable[Proposal]:
        # SMAC draws a whole rung before it runs any of it.
        return list(super().entrants(count))

    def observe(self, proposal: Proposal, loss: float) -> None:
        self._bo.observe(proposal, [loss])

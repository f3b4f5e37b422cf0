"""A (mu + 1) evolution strategy, which mutates through ConfigSpace's neighbourhoods."""

import numpy as np
from ConfigSpace import Configuration
from ConfigSpace.util import get_one_exchange_neighbourhood

from overtune_runner.optimizers.base import Optimizer, Problem, Proposal
from overtune_runner.optimizers.listed import after_warm_start
from overtune_runner.optimizers.random_search import random_draws
from overtune_runner.study.optimizer_spec import PopulationSpec

STEP = 0.15


class Evolution(Optimizer):
    options: PopulationSpec
    may_repeat = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._random = np.random.RandomState(problem.seed)
        self._founders = after_warm_start(problem, random_draws(problem))
        # The parents are the best configurations so far, in order of loss.
        self._parents: list[tuple[float, Proposal]] = []

    def ask(self) -> Proposal:
        if len(self._parents) < self.options.population:
            self._asked = next(self._founders)
            return self._asked
        # Tournament selection takes the better of two random parents.
        _, parent = self._parents[self._random.randint(len(self._parents), size=2).min()]
        child = Configuration(self.problem.space, parent.config)
        for _ in range(self._random.geometric(0.5)):
            seed = self._random.randint(2**31)
            child = next(get_one_exchange_neighbourhood(child, seed, num_neighbors=1, stdev=STEP), child)
        self._asked = Proposal.of(child)
        return self._asked

    def tell(self, loss: float) -> None:
        # A child wins a tie, so that the population drifts across plateaus.
        ranked = sorted([(loss, self._asked), *self._parents], key=lambda member: member[0])
        self._parents = ranked[: self.options.population]

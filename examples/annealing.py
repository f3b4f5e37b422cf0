"""An optimizer: simulated annealing. In a study: `optimizers: [{plugin: annealing.py:Annealing}]`."""

import numpy as np
from ConfigSpace.util import get_one_exchange_neighbourhood

import overtune


class Annealing(overtune.Optimizer):
    def __init__(self, problem: overtune.Problem) -> None:
        super().__init__(problem)
        # All randomness must come from the problem's seed.
        problem.space.seed(problem.seed)
        self.random = np.random.default_rng(problem.seed)
        self.temperature = problem.spec.options.get("temperature", 0.1) * problem.loss_scale
        self.current, self.current_loss = problem.space.sample_configuration(), float("inf")

    def ask(self) -> overtune.Proposal:
        neighbours = get_one_exchange_neighbourhood(self.current, seed=int(self.random.integers(2**31)))
        self.candidate = next(neighbours, self.current)
        return overtune.Proposal.of(self.candidate)

    def tell(self, loss: float) -> None:
        if loss - self.current_loss < self.temperature * self.random.exponential():
            self.current, self.current_loss = self.candidate, loss
        self.temperature *= 0.95

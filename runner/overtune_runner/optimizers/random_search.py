"""Independent draws from the space."""

from ConfigSpace import Configuration

from overtune_runner.naming import derive_seed
from overtune_runner.optimizers.base import Optimizer, Problem, Proposal

# ConfigSpace draws a batch for the price of one configuration.
BATCH = 128


class RandomSearch(Optimizer):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        # Its own stream, so that the control shares no draws with another optimizer's random proposals.
        problem.space.seed(derive_seed(problem.seed, "random"))
        self._drawn: list[Configuration] = []

    def ask(self) -> Proposal:
        self._drawn = self._drawn or self.problem.space.sample_configuration(BATCH)
        return Proposal.of(self._drawn.pop(), "random")

    def tell(self, loss: float) -> None:
        """Random search ignores the answers."""

"""Independent draws from the space."""

from collections.abc import Iterator

from overtune_runner.core.ids import derive_seed
from overtune_runner.optimizers.base import Problem, Proposal
from overtune_runner.optimizers.listed import Listed, after_warm_start

# ConfigSpace draws a batch for the price of one configuration.
BATCH = 128


class RandomSearch(Listed):
    may_repeat = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(after_warm_start(problem, random_draws(problem)))


def random_draws(problem: Problem) -> Iterator[Proposal]:
    # Random search has its own stream, so that as the control it shares no draws with another optimizer.
    problem.space.seed(derive_seed(problem.seed, "random"))
    while True:
        yield from (Proposal.of(drawn, "random") for drawn in reversed(problem.space.sample_configuration(BATCH)))

"""An optimizer that proposes a given sequence of configurations, whatever their losses."""

from collections.abc import Iterable
from itertools import chain

from overtune_runner.optimizers.base import Optimizer, Problem, Proposal

WARM_START = "warm start"


class Listed(Optimizer):
    def __init__(self, proposals: Iterable[Proposal]) -> None:
        self._proposals = iter(proposals)

    def ask(self) -> Proposal | None:
        return next(self._proposals, None)

    def tell(self, loss: float) -> None:
        """Ignore the loss, since the sequence does not depend on it."""


def after_warm_start(problem: Problem, proposals: Iterable[Proposal]) -> chain[Proposal]:
    return chain((Proposal(config, WARM_START) for config in problem.warm_start), proposals)

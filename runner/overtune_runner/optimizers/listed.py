"""Proposals that are known beforehand."""

from collections.abc import Iterable

from overtune_runner.optimizers.base import Optimizer, Proposal


class Listed(Optimizer):
    def __init__(self, proposals: Iterable[Proposal]) -> None:
        self._proposals = iter(proposals)

    def ask(self) -> Proposal | None:
        return next(self._proposals, None)

    def tell(self, loss: float) -> None:
        """The list does not depend on the answers."""

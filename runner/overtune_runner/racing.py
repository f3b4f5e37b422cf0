"""Stops a trial's folds once it has fallen behind (Bergman, Purucker and Hutter, 2024)."""

from overtune_runner.trial import Losses, Outcome


class Race:
    def __init__(self, kind: str | None) -> None:
        self._kind = kind
        self._leader: Losses | None = None

    @property
    def bar(self) -> float:
        """A trial stops when its running mean is no lower than this."""
        if not (self._kind and self._leader):
            return float("inf")
        return self._leader.mean if self._kind == "aggressive" else max(self._leader.by_fold)

    def observe(self, outcome: Outcome) -> None:
        if outcome.val and outcome.searched and (not self._leader or outcome.searched.mean < self._leader.mean):
            self._leader = outcome.searched

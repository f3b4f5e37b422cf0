"""Racing stops a trial's folds once it has fallen behind (Bergman, Purucker and Hutter, 2024)."""

import numpy as np

from overtune_runner.core.trial import Losses, Trial
from overtune_runner.remedies.base import Remedy, RunFacts


class AggressiveRacing(Remedy):
    title = "aggressive-racing"
    needs_several_fits = True

    def __init__(self, facts: RunFacts) -> None:
        # A trial races against the leader of its own fidelity.
        self._leaders: dict[float, Losses] = {}

    def threshold(self, leader: Losses) -> float:
        return leader.mean

    def abandons(self, fidelity: float, fold_losses: list[float]) -> bool:
        return fidelity in self._leaders and bool(np.mean(fold_losses) >= self.threshold(self._leaders[fidelity]))

    def observe(self, trial: Trial) -> None:
        leader, losses = self._leaders.get(trial.fidelity), trial.outcome.searched
        if trial.outcome.val and (not leader or losses.mean < leader.mean):
            self._leaders[trial.fidelity] = losses


class ForgivingRacing(AggressiveRacing):
    title = "forgiving-racing"

    def threshold(self, leader: Losses) -> float:
        return max(leader.by_fold)

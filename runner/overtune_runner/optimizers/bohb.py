"""BOHB (Falkner, Klein and Hutter, 2018): SMAC's Hyperband, with new configurations from Optuna's TPE."""

from collections.abc import Iterator

import numpy as np

from overtune_runner.optimizers.base import Problem, Proposal
from overtune_runner.optimizers.hyperband import Hyperband
from overtune_runner.optimizers.optuna_samplers import STARTUP_TRIALS, Tpe

RANDOM_SHARE = 1 / 3


class Bohb(Hyperband):
    def __init__(self, problem: Problem) -> None:
        self._by_fidelity: dict[float, Tpe] = {}
        super().__init__(problem)

    def new_configurations(self) -> Iterator[Proposal]:
        draws, random = super().new_configurations(), np.random.RandomState(self.problem.seed)
        while True:
            informed = [fidelity for fidelity, tpe in self._by_fidelity.items() if tpe.observed >= STARTUP_TRIALS]
            yield self._by_fidelity[max(informed)].draw() if informed and random.rand() > RANDOM_SHARE else next(draws)

    def observe(self, proposal: Proposal, loss: float) -> None:
        if (fidelity := round(proposal.fidelity, 9)) not in self._by_fidelity:
            self._by_fidelity[fidelity] = Tpe(self.problem, warm_start=False)
        self._by_fidelity[fidelity].observe(proposal.config, loss)

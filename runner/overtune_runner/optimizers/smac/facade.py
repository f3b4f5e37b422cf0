"""Today's hyperparameter-optimization facade of SMAC, untouched unless the study gives options."""

from dataclasses import replace
from typing import Any

import numpy as np
from ConfigSpace import Configuration
from smac import HyperparameterOptimizationFacade as Facade
from smac import Scenario
from smac.acquisition.function import EI, LCB
from smac.initial_design import SobolInitialDesign
from smac.main.exceptions import ConfigurationSpaceExhaustedException
from smac.runhistory import TrialValue

from overtune_runner.core.types import Array
from overtune_runner.optimizers.acquisition import risk_discount
from overtune_runner.optimizers.base import Optimizer, Problem, Proposal
from overtune_runner.optimizers.listed import WARM_START

# This maps a word in SMAC's origin of a configuration to overtune's name for that origin.
ORIGINS = {WARM_START: WARM_START, "Initial": "initial", "Acquisition": "model"}


class StockSmac(Optimizer):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        scenario = Scenario(
            problem.space, "run", problem.scratch, deterministic=True, n_trials=problem.iterations, seed=problem.seed
        )
        self._design, self._acquisition = _Design(scenario, problem), _acquisition(problem)
        parts: dict[str, Any] = {"initial_design": self._design, "acquisition_function": self._acquisition}
        if batch := problem.spec.batch:
            # A batch is what one surrogate proposes, and each local search gives one candidate.
            parts["config_selector"] = Facade.get_config_selector(scenario, retrain_after=batch)
            maximizer = Facade.get_acquisition_maximizer(scenario, local_search_iterations=max(batch, 10))
            parts["acquisition_maximizer"] = maximizer
        self._facade = Facade(scenario, overwrite=True, logging_level=False, **parts)

    def ask(self) -> Proposal | None:
        try:
            self._asked = self._facade.ask()
        except ConfigurationSpaceExhaustedException, StopIteration:
            return None
        config = self._asked.config
        origin = next((ours for word, ours in ORIGINS.items() if word in (config.origin or "")), "random")
        self._is_in_design = origin == "initial"
        proposal = Proposal.of(config, origin)
        return replace(proposal, acquisition=self._acquisition([config]).item()) if origin == "model" else proposal

    def tell(self, loss: float) -> None:
        # SMAC rescales costs itself, but its guard against log(0) is an absolute 1e-10,
        # which vanishes beside a loss in the millions.
        self._facade.tell(self._asked, TrialValue(loss / self.problem.loss_scale))
        if self._is_in_design and self.problem.design_is_overdue():
            self._design.configurations.clear()


class _Design(SobolInitialDesign):
    """SMAC's initial design, preceded by the warm start.

    SMAC iterates over this very list, so emptying it ends the design.
    """

    def __init__(self, scenario: Scenario, problem: Problem) -> None:
        super().__init__(scenario, n_configs=problem.design_size(10 * len(problem.space)), max_ratio=1)
        first = [Configuration(problem.space, config, origin=WARM_START) for config in problem.warm_start]
        self.configurations = first + super().select_configurations()

    def select_configurations(self) -> list[Configuration]:
        return self.configurations


class _RiskAwareImprovement(EI):
    def __init__(self, problem: Problem) -> None:
        super().__init__(log=True)
        self._discount = risk_discount(problem.space, problem.risks or {})

    def _compute(self, X: Array) -> Array:
        return np.asarray(super()._compute(X) * np.reshape(self._discount(X), (-1, 1)))


def _acquisition(problem: Problem) -> Any:
    if problem.risks:
        return _RiskAwareImprovement(problem)
    return LCB() if problem.spec.acquisition == "lcb" else EI(log=True)

"""SMAC's hyperparameter-optimization facade. Untouched, it is the control for `bo`."""

from dataclasses import replace
from typing import Any, ClassVar

from ConfigSpace import Configuration
from smac import HyperparameterOptimizationFacade, Scenario
from smac.acquisition.function import EI, LCB
from smac.main.exceptions import ConfigurationSpaceExhaustedException
from smac.runhistory import TrialValue

from overtune_runner.optimizers.base import Optimizer, Problem, Proposal
from overtune_runner.optimizers.listed import WARM_START
from overtune_runner.optimizers.risk import RiskAwareImprovement

# A word in SMAC's origin of a configuration, and ours for it.
ORIGINS = {WARM_START: WARM_START, "Initial": "initial", "Acquisition": "model", "model": "model"}


class StockSmac(Optimizer):
    facade: ClassVar[Any] = HyperparameterOptimizationFacade
    saves_each_step = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        scenario = Scenario(
            problem.space,
            name="run",
            output_directory=problem.scratch,
            deterministic=True,
            n_trials=problem.iterations,
            seed=problem.seed,
            **self.settings(),
        )
        self._facade = self.facade(scenario, overwrite=True, logging_level=False, **self.components(scenario))
        selector = self._facade._config_selector
        if problem.spec.batch:
            # A batch is what one surrogate proposes, and each local search gives one candidate.
            selector._retrain_after, maximizer = problem.spec.batch, self._facade._acquisition_maximizer
            maximizer._local_search_iterations = max(problem.spec.batch, maximizer._local_search_iterations)
        selector._initial_design_configs[:0] = [
            Configuration(problem.space, config, origin=WARM_START) for config in problem.warm_start
        ]

    def settings(self) -> dict[str, Any]:
        """The scenario's further settings."""
        return {}

    def components(self, scenario: Scenario) -> dict[str, Any]:
        """The facade's parts to replace."""
        models_log_cost = self.facade is HyperparameterOptimizationFacade
        if self.problem.risks:
            return {
                "acquisition_function": RiskAwareImprovement(scenario.configspace, self.problem.risks, models_log_cost)
            }
        return {"acquisition_function": LCB() if self.problem.spec.acquisition == "lcb" else EI(log=models_log_cost)}

    def ask(self) -> Proposal | None:
        try:
            self._asked = self._facade.ask()
        except (ConfigurationSpaceExhaustedException, StopIteration):
            return None
        config = self._asked.config
        origin = next((ours for word, ours in ORIGINS.items() if word in (config.origin or "")), "random")
        proposal = Proposal.of(config, origin, self._asked.budget or 1.0)
        if origin == "model" and self.problem.reports_acquisition:
            return replace(proposal, acquisition=self._facade._acquisition_function([config]).item())
        return proposal

    def tell(self, loss: float) -> None:
        self._tell(loss, [])

    def _tell(self, loss: float, objectives: list[float]) -> None:
        # SMAC rescales costs itself, but its guard against log(0) is an absolute 1e-10,
        # which vanishes beside a loss in the millions.
        cost = loss / self.problem.loss_scale
        self._facade.tell(self._asked, TrialValue([cost, *objectives] if objectives else cost), self.saves_each_step)

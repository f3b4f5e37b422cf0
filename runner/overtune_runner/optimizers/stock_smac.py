"""SMAC's hyperparameter-optimization facade, untouched. It is the control for `bo`."""

from typing import Any

from smac import HyperparameterOptimizationFacade, Scenario
from smac.main.exceptions import ConfigurationSpaceExhaustedException
from smac.runhistory import TrialValue

from overtune_runner.optimizers.base import Optimizer, Problem, Proposal
from overtune_runner.optimizers.risk import RiskAwareImprovement


class StockSmac(Optimizer):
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
        )
        components = self.components(scenario)
        if problem.risks:
            components["acquisition_function"] = RiskAwareImprovement(problem.space, problem.risks)
        self._facade = HyperparameterOptimizationFacade(scenario, overwrite=True, logging_level=False, **components)

    def components(self, scenario: Scenario) -> dict[str, Any]:
        """The facade's parts to replace."""
        return {}

    def ask(self) -> Proposal | None:
        try:
            self._asked = self._facade.ask()
        except (ConfigurationSpaceExhaustedException, StopIteration):
            return None
        origin = self._asked.config.origin or ""
        kind = "initial" if "Initial" in origin else "model" if "Acquisition" in origin else "random"
        return Proposal.of(self._asked.config, kind)

    def tell(self, loss: float) -> None:
        # SMAC rescales costs itself, but its guard against log(0) is an absolute 1e-10,
        # which vanishes beside a loss in the millions.
        value = TrialValue(cost=loss / self.problem.loss_scale)
        self._facade.tell(self._asked, value, save=self.saves_each_step)

"""SMAC's ParEGO: each new surrogate is fitted to another random weighting of the objectives."""

from typing import Any

from smac import Scenario
from smac.multi_objective import ParEGO

from overtune_runner.optimizers.bo import FastSmac


class ParEgo(FastSmac):
    def settings(self) -> dict[str, Any]:
        return {"objectives": ["loss", *self.problem.spec.objectives]}

    def components(self, scenario: Scenario) -> dict[str, Any]:
        return super().components(scenario) | {"multi_objective_algorithm": ParEGO(scenario)}

    def tell_all(self, losses: list[float]) -> None:
        self._tell(losses[0], losses[1:])

"""SMAC's black-box facade: a Gaussian process with a Matern kernel."""

from typing import Any

from smac import BlackBoxFacade, Scenario
from smac.model.gaussian_process import GaussianProcess

from overtune_runner.optimizers.bo import FastSmac


class GaussianProcessSmac(FastSmac):
    facade = BlackBoxFacade

    def components(self, scenario: Scenario) -> dict[str, Any]:
        # A pipeline space has a hundred length scales. Each fit starts from the last one's, with no restarts.
        kernel = BlackBoxFacade.get_kernel(scenario)
        model = GaussianProcess(scenario.configspace, kernel, n_restarts=0, normalize_y=True, seed=scenario.seed)
        return super().components(scenario) | {"model": model}

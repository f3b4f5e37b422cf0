"""Serves SMAC 2.0.2's proposals over standard input and output. It runs in that release's own environment.

The first line in holds the space, the budget and the seed. After that, each line out is a configuration, and each
line in is its loss.
"""

import json
import sys
import tempfile
from pathlib import Path

from ConfigSpace.read_and_write import json as space_json
from smac import HyperparameterOptimizationFacade, Scenario
from smac.runhistory import TrialValue


def main() -> None:
    request = json.loads(input())
    for parameter in request["space"]["hyperparameters"]:
        # ConfigSpace 0.7 needs these two keys.
        parameter.update(default=parameter["default_value"], q=None)
    space = space_json.read(json.dumps(request["space"]))
    with tempfile.TemporaryDirectory() as scratch:
        scenario = Scenario(
            space, "run", Path(scratch), deterministic=True, n_trials=request["iterations"], seed=request["seed"]
        )
        facade = HyperparameterOptimizationFacade(scenario, lambda config, seed=0: 0.0, logging_level=False)
        for _ in range(request["iterations"]):
            trial = facade.ask()
            print(json.dumps(dict(trial.config), default=lambda number: number.item()), flush=True)
            facade.tell(trial, TrialValue(float(sys.stdin.readline())), save=False)


if __name__ == "__main__":
    main()

"""From a configuration to scikit-learn estimators."""

from dataclasses import dataclass

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from overtune_runner.aliases import Config, Estimator, Task
from overtune_runner.naming import derive_seed
from overtune_runner.space.component import Context
from overtune_runner.space.search_space import STEPS


@dataclass(frozen=True)
class Blueprint:
    """One trial's pipeline, step by step. The plain and the fast path both build from it."""

    config: Config
    task: Task
    n_train: int
    run_seed: int
    iteration: int

    def parameters(self, step: str) -> Config:
        prefix = self.config[step] + ":"
        return {key.removeprefix(prefix): value for key, value in self.config.items() if key.startswith(prefix)}

    def build(self, step: str) -> Estimator:
        # Preprocessing is seeded once per run, so that its results can be shared between trials.
        seed = derive_seed(self.run_seed, step, self.iteration if step == "learner" else 0)
        component = STEPS[step][self.config[step]]
        return component.build(Context(self.task, self.n_train, seed), **self.parameters(step))

    def pipeline(self, numeric: list[str], categorical: list[str]) -> Pipeline:
        categories = make_pipeline(self.build("categorical_imputer"), self.build("encoder"))
        encode = ColumnTransformer(
            [("numeric", self.build("imputer"), numeric), ("categorical", categories, categorical)]
        )
        return Pipeline(
            [
                ("encode", encode),
                # Sums round differently by memory layout, which pandas would otherwise decide.
                ("layout", FunctionTransformer(np.asfortranarray)),
                *((step, self.build(step)) for step in ("selector", "scaler", "reducer", "learner")),
            ]
        )

"""From a configuration to scikit-learn estimators."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from overtune_runner.core.ids import derive_seed
from overtune_runner.core.types import Array, Config, Estimator, Task
from overtune_runner.space.component import Context
from overtune_runner.space.models import Models


def to_float32(values: Array) -> Array:
    return values.astype(np.float32)


def _shortened(estimator: Estimator, parameter: str, share: float) -> Estimator:
    """Return the estimator with that share of its rounds or epochs."""
    if not isinstance(full := estimator.get_params().get(parameter), int | np.integer):
        raise TypeError(f"The space's fidelity is {parameter!r}, but its estimator has no whole number of that name.")
    return estimator.set_params(**{parameter: max(1, round(share * int(full)))})


@dataclass(frozen=True)
class Blueprint:
    """One trial's pipeline, step by step. The plain and the fast path both build from it."""

    config: Config
    task: Task
    n_train: int
    run_seed: int
    iteration: int
    models: Models = field(default_factory=Models)
    fidelity: float = 1.0

    def parameters(self, step: str) -> Config:
        prefix = self.config[step] + ":"
        return {key.removeprefix(prefix): value for key, value in self.config.items() if key.startswith(prefix)}

    def build(self, step: str) -> Estimator:
        built = self.models.steps[step][self.config[step]].build(self._context(step), **self.parameters(step))
        if step == "learner" and self.task == "regression" and self.is_single_precision:
            # A float64 target would turn the whole backward pass back into float64.
            return TransformedTargetRegressor(built, func=to_float32, inverse_func=to_float32, check_inverse=False)
        return built

    @property
    def is_single_precision(self) -> bool:
        return self.models.uses_single_precision(self.config)

    def _context(self, step: str) -> Context:
        # Preprocessing is seeded once per run, so that its results can be shared between trials.
        return Context(
            self.task, self.n_train, derive_seed(self.run_seed, step, self.iteration if step == "learner" else 0)
        )

    def pipeline(self, numeric: list[str], categorical: list[str]) -> Estimator:
        if own := self.models.own:
            estimator = own.build(dict(self.config), self._context("learner"))
            return _shortened(estimator, own.fidelity, self.fidelity) if own.fidelity else estimator
        categories = make_pipeline(self.build("categorical_imputer"), self.build("encoder"))
        encode = ColumnTransformer(
            [("numeric", self.build("imputer"), numeric), ("categorical", categories, categorical)]
        )
        return Pipeline(
            [
                ("encode", encode),
                # Sums round differently by memory layout, which pandas would otherwise decide.
                ("layout", FunctionTransformer(np.asfortranarray)),
                *((step, self.build(step)) for step in ("selector", "scaler", "reducer")),
                *([("precision", FunctionTransformer(to_float32))] if self.is_single_precision else []),
                ("learner", self.build("learner")),
            ]
        )

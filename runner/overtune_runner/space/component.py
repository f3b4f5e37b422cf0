"""A pipeline component: its ranges and its constructor, side by side."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from overtune_runner.core.types import TASKS, Estimator, Task


@dataclass(frozen=True)
class Range:
    """Uniform over integers if both bounds are integers, else over floats."""

    low: float
    high: float
    log: bool = False
    # The parameter is active only if the named sibling parameter has one of these values.
    only_if: tuple[str, tuple[str, ...]] | None = None


Choices = tuple[str, ...] | tuple[bool, ...]
Parameters = Mapping[str, Range | Choices]


@dataclass(frozen=True)
class Context:
    """What a constructor may know beyond its parameters."""

    task: Task
    n_train: int
    seed: int

    @property
    def regression(self) -> bool:
        return self.task == "regression"


@dataclass(frozen=True)
class Component:
    # This is called as build(context, **parameters), and returns "passthrough" to skip the step.
    build: Callable[..., Estimator]
    parameters: Parameters = field(default_factory=dict)
    for_classification: Parameters = field(default_factory=dict)
    for_regression: Parameters = field(default_factory=dict)
    tasks: tuple[Task, ...] = TASKS

    def parameters_for(self, task: Task) -> Parameters:
        return {**self.parameters, **(self.for_regression if task == "regression" else self.for_classification)}


def from_class(classifier: Estimator, regressor: Estimator = None, **fixed: object) -> Callable[..., Estimator]:
    """Return a `build` function that passes its parameters to the class, and seeds it if it takes a seed."""

    def build(context: Context, **parameters: object) -> Estimator:
        estimator = (regressor if context.regression and regressor else classifier)(**fixed, **parameters)
        if hasattr(estimator, "random_state"):
            estimator.random_state = context.seed
        return estimator

    return build

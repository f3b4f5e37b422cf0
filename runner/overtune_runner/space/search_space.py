"""The components as one conditional ConfigSpace."""

from collections.abc import Mapping
from typing import Any

import ConfigSpace as cs

from overtune_runner.core.metrics import METRICS
from overtune_runner.core.types import Task
from overtune_runner.space import preprocessors
from overtune_runner.space.component import Choices, Component, Range
from overtune_runner.space.learners import LEARNERS, WITHOUT_PROBABILITIES

STEPS = {
    "imputer": preprocessors.IMPUTERS,
    "categorical_imputer": preprocessors.CATEGORICAL_IMPUTERS,
    "encoder": preprocessors.ENCODERS,
    "selector": preprocessors.SELECTORS,
    "scaler": preprocessors.SCALERS,
    "reducer": preprocessors.REDUCERS,
    "learner": LEARNERS,
}


def learners_for(metric: str) -> list[str]:
    needs_probabilities = METRICS[metric].needs == "probabilities"
    return [name for name in LEARNERS if not (needs_probabilities and name in WITHOUT_PROBABILITIES)]


def space_of(steps: Mapping[str, Mapping[str, Component]], task: Task) -> cs.ConfigurationSpace:
    """Build the space. A step's choice is the parameter `step`, and a component's own are `Component:name`."""
    parts: list[Any] = []
    for step, components in steps.items():
        usable = {name: component for name, component in components.items() if task in component.tasks}
        # The default configuration must be a legal one, and no scaler is illegal with some learners.
        default = "StandardScaler" if step == "scaler" else next(iter(usable))
        choice = cs.Categorical(step, list(usable), default=default)
        parts.append(choice)
        for name, component in usable.items():
            declared = component.parameters_for(task)
            made = {key: _hyperparameter(f"{name}:{key}", values) for key, values in declared.items()}
            for key, values in declared.items():
                if isinstance(values, Range) and values.only_if:
                    sibling, active = values.only_if
                    parts += [made[key], cs.InCondition(made[key], made[sibling], list(active))]
                else:
                    parts += [made[key], cs.EqualsCondition(made[key], choice, name)]
    space = cs.ConfigurationSpace()
    space.add(parts)
    space.add(
        cs.ForbiddenAndConjunction(*(cs.ForbiddenInClause(space[key], values) for key, values in rule.items()))
        for rule in _forbidden(task)
        if all(key in space and all(map(space[key].legal_value, values)) for key, values in rule.items())
    )
    return space


def _hyperparameter(name: str, values: Range | Choices) -> Any:
    if not isinstance(values, Range):
        return cs.Categorical(name, values)
    if isinstance(values.low, int) and isinstance(values.high, int):
        return cs.Integer(name, (values.low, values.high), log=values.log)
    return cs.Float(name, (values.low, values.high), log=values.log)


def _forbidden(task: Task) -> list[dict[str, list[str]]]:
    rules = [{"learner": ["MLP"], "scaler": ["none", "Normalizer"]}, {"reducer": ["FastICA"], "scaler": ["none"]}]
    if task == "multiclass":
        rules.append({"learner": ["GradientBoosting"], "GradientBoosting:loss": ["exponential"]})
    if task == "regression":
        # Naming the learner matters: SMAC's initial design applies these rules to inactive parameters too.
        rules.append({"learner": ["MLP"], "MLP:solver": ["sgd"], "MLP:activation": ["identity", "tanh", "relu"]})
    return rules

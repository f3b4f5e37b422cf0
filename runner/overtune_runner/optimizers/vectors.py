"""Configurations as the columns of an array, with NaN for an inactive parameter."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from ConfigSpace import Configuration, ConfigurationSpace
from ConfigSpace.exceptions import ForbiddenValueError
from ConfigSpace.hyperparameters import NumericalHyperparameter

from overtune_runner.aliases import Array, Config


def switch_off_inactive(space: ConfigurationSpace, vectors: Array) -> None:
    # ConfigSpace keeps each distinct condition once, with every parameter that depends on it.
    for node in space._dag.minimum_conditions:
        vectors[node.children_indices] += np.where(node.condition.satisfied_by_vector_array(vectors), 0, np.nan)


def are_legal(space: ConfigurationSpace, vectors: Array) -> Array:
    legal = np.ones(vectors.shape[1], dtype=bool)
    for clause in space.forbidden_clauses:
        legal &= ~clause.is_forbidden_vector_array(vectors)
    return legal


def sample_vectors(
    space: ConfigurationSpace, count: int, samplers: Mapping[str, Callable[[int], Array]] | None = None
) -> Array:
    """What space.sample_configuration(count) would give, from the same random draws, but for those in `samplers`."""
    own = samplers or {}
    constrained = (len(space.forbidden_clauses) + len(space.conditional_hyperparameters)) / len(space)
    batches, missing = [], count
    while missing > 0:
        size = max(5, int(constrained**2 * missing))
        vectors = np.array(
            [own[name](size) if name in own else p.sample_vector(size, seed=space.random) for name, p in space.items()]
        )
        switch_off_inactive(space, vectors)
        legal = are_legal(space, vectors)
        batches.append(vectors.compress(legal, axis=1))
        missing -= int(legal.sum())
    return np.hstack(batches)[:, :count]


def is_numeric(parameter: Any) -> bool:
    return isinstance(parameter, NumericalHyperparameter)


def choices_of(parameter: Any) -> list[Any]:
    """Of a categorical, ordinal or constant parameter."""
    return list(getattr(parameter, "choices", None) or getattr(parameter, "sequence", None) or [parameter.value])


def is_active(space: ConfigurationSpace, name: str, vector: Array) -> bool:
    """The vector must hold the parameters that come before it in the space."""
    return all(condition.satisfied_by_vector(vector) for condition in space.parent_conditions_of[name])


def from_unit(parameter: Any, unit: Array) -> Array:
    """Numbers between 0 and 1 as a parameter's vector values."""
    if is_numeric(parameter):
        return np.asarray(parameter.to_vector(parameter.to_value(unit))) if parameter.size < np.inf else unit
    values = np.array([parameter.to_vector(choice) for choice in choices_of(parameter)], dtype=float)
    return np.asarray(values[(unit * len(values)).astype(int).clip(max=len(values) - 1)])


def grid_of(parameter: Any, points: int) -> Array:
    """The vector values of all choices, or of up to that many evenly spaced numbers."""
    unit = np.linspace(0, 1, points) if is_numeric(parameter) else (np.arange(parameter.size) + 0.5) / parameter.size
    return np.unique(from_unit(parameter, unit))


def encode(space: ConfigurationSpace, configs: list[Config]) -> Array:
    """Configurations as the rows of an array. It is far quicker than building a Configuration for each."""
    by_name = defaultdict(list)
    for row, config in enumerate(configs):
        for name, value in config.items():
            by_name[name].append((row, value))
    vectors = np.full((len(configs), len(space)), np.nan)
    for name, cells in by_name.items():
        parameter, (rows, values) = space[name], zip(*cells, strict=True)
        if is_numeric(parameter):
            vectors[rows, space.index_of[name]] = parameter.to_vector(np.array(values))
        else:
            places = {str(choice): parameter.to_vector(choice) for choice in choices_of(parameter)}
            vectors[rows, space.index_of[name]] = [places[str(value)] for value in values]
    return vectors


def to_unit(configuration: Configuration, inactive: Array) -> Array:
    """A point of the unit cube that stands for the configuration."""
    point, values = inactive.copy(), dict(configuration)
    for position, (name, parameter) in enumerate(configuration.config_space.items()):
        if name in values:
            numeric = is_numeric(parameter)
            point[position] = (
                parameter.to_vector(values[name])
                if numeric
                else (choices_of(parameter).index(values[name]) + 0.5) / parameter.size
            )
    return point


def legal_from_cube(space: ConfigurationSpace, points: Array) -> list[Configuration]:
    """The configurations at those points of the unit cube that are not forbidden."""
    vectors = np.array([from_unit(parameter, unit) for parameter, unit in zip(space.values(), points.T, strict=True)])
    switch_off_inactive(space, vectors)
    return [legal for vector in vectors.T if (legal := if_legal(space, vector))]


def if_legal(space: ConfigurationSpace, vector: Array) -> Configuration | None:
    try:
        return Configuration(space, dict(Configuration(space, vector=vector)))
    except ForbiddenValueError:
        return None

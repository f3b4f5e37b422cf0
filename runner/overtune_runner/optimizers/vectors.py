"""Configurations as ConfigSpace's vectors, with NaN for an inactive parameter.

They are the rows of an array, except where conditions and forbidden clauses are applied, which takes columns.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import compress, islice
from typing import Any

import numpy as np
from ConfigSpace import Configuration, ConfigurationSpace
from ConfigSpace.hyperparameters import NumericalHyperparameter

from overtune_runner.core.types import Array, Config

# Drawing this many configurations costs little more than drawing one.
BATCH = 512


def switch_off_inactive(space: ConfigurationSpace, vectors: Array) -> None:
    # ConfigSpace keeps each distinct condition once, with every parameter that depends on it.
    for node in space._dag.minimum_conditions:
        vectors[node.children_indices] += np.where(node.condition.satisfied_by_vector_array(vectors), 0, np.nan)


def are_legal(space: ConfigurationSpace, vectors: Array) -> Array:
    legal = np.ones(vectors.shape[1], dtype=bool)
    for clause in space.forbidden_clauses:
        legal &= ~clause.is_forbidden_vector_array(vectors)
    return legal


def legal_rows(space: ConfigurationSpace, vectors: Array) -> Array:
    """Take vectors as columns with a value for every parameter, and return those not forbidden as rows."""
    switch_off_inactive(space, vectors)
    return np.ascontiguousarray(vectors.T[are_legal(space, vectors)])


def random_vectors(
    space: ConfigurationSpace,
    random: np.random.RandomState,
    samplers: Mapping[str, Callable[[int], Array]] | None = None,
) -> Iterator[Array]:
    """Yield endless random draws from the space. `samplers` replace some parameters' own distributions."""
    own = samplers or {}
    while True:
        drawn = [own[name](BATCH) if name in own else p.sample_vector(BATCH, seed=random) for name, p in space.items()]
        yield from legal_rows(space, np.array(drawn, float))


def sample_vectors(space: ConfigurationSpace, count: int, seed: int) -> Array:
    return np.array(list(islice(random_vectors(space, np.random.RandomState(seed)), count)))


def is_numeric(parameter: Any) -> bool:
    return isinstance(parameter, NumericalHyperparameter)


def choices_of(parameter: Any) -> list[Any]:
    """Return the values of a categorical, ordinal or constant parameter."""
    return list(getattr(parameter, "choices", None) or getattr(parameter, "sequence", None) or [parameter.value])


def is_active(space: ConfigurationSpace, name: str, vector: Array) -> bool:
    """Return whether a parameter is active. `vector` must hold the parameters that precede it in the space."""
    return all(condition.satisfied_by_vector(vector) for condition in space.parent_conditions_of[name])


def from_unit(parameter: Any, unit: Array) -> Array:
    """Map numbers between 0 and 1 to a parameter's vector values."""
    if is_numeric(parameter):
        return np.asarray(parameter.to_vector(parameter.to_value(unit))) if parameter.size < np.inf else unit
    values = np.array([parameter.to_vector(choice) for choice in choices_of(parameter)], dtype=float)
    return np.asarray(values[(unit * len(values)).astype(int).clip(max=len(values) - 1)])


def grid_of(parameter: Any, points: int) -> Array:
    """Return the vector values of all choices, or of up to `points` evenly spaced numbers."""
    unit = np.linspace(0, 1, points) if is_numeric(parameter) else (np.arange(parameter.size) + 0.5) / parameter.size
    return np.unique(from_unit(parameter, unit))


def encode(space: ConfigurationSpace, configs: list[Config]) -> Array:
    """Return configurations as the rows of an array, far faster than building a Configuration for each."""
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


def decode(space: ConfigurationSpace, vector: Array) -> Config:
    configuration = Configuration(space, vector=vector)
    return {name: configuration[name] for name in compress(space, ~np.isnan(vector))}


def to_unit(space: ConfigurationSpace, vectors: Array) -> Array:
    """Map rows to the unit cube, in which each choice has an equal stretch. An inactive parameter stays NaN."""
    sizes = np.array([0 if is_numeric(parameter) else parameter.size for parameter in space.values()])
    # A constant's vector value is 1, and that of a choice is its position.
    return np.where(sizes, (np.minimum(vectors, sizes - 1) + 0.5) / sizes.clip(1), vectors)


def vectors_from_cube(space: ConfigurationSpace, points: Array) -> Array:
    """Return the vectors at those points of the unit cube, without the forbidden ones."""
    return legal_rows(space, np.array([from_unit(p, unit) for p, unit in zip(space.values(), points.T, strict=True)]))


def if_legal(space: ConfigurationSpace, vector: Array) -> Config | None:
    return decode(space, vector) if are_legal(space, vector[:, None])[0] else None

"""Configurations as the columns of an array, with NaN for an inactive parameter."""

import numpy as np
from ConfigSpace import ConfigurationSpace

from overtune_runner.aliases import Array


def switch_off_inactive(space: ConfigurationSpace, vectors: Array) -> None:
    # ConfigSpace keeps each distinct condition once, with every parameter that depends on it.
    for node in space._dag.minimum_conditions:
        vectors[node.children_indices] += np.where(node.condition.satisfied_by_vector_array(vectors), 0, np.nan)


def sample_vectors(space: ConfigurationSpace, count: int) -> Array:
    """What space.sample_configuration(count) would give, from the same random draws."""
    constrained = (len(space.forbidden_clauses) + len(space.conditional_hyperparameters)) / len(space)
    batches, missing = [], count
    while missing > 0:
        size = max(5, int(constrained**2 * missing))
        vectors = np.array([parameter.sample_vector(size, seed=space.random) for parameter in space.values()])
        switch_off_inactive(space, vectors)
        legal = np.ones(size, dtype=bool)
        for clause in space.forbidden_clauses:
            legal &= ~clause.is_forbidden_vector_array(vectors)
        batches.append(vectors.compress(legal, axis=1))
        missing -= int(legal.sum())
    return np.hstack(batches)[:, :count]

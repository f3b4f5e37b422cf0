"""Every combination of a few values of each parameter, in random order."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from ConfigSpace import ConfigurationSpace

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.types import Array
from overtune_runner.optimizers.base import Problem, Proposal
from overtune_runner.optimizers.listed import Listed, after_warm_start
from overtune_runner.optimizers.vectors import grid_of, if_legal, is_active


class Grid(Listed):
    may_repeat = True

    def __init__(self, problem: Problem) -> None:
        space, points = problem.space, problem.spec.points
        # ConfigSpace's own grid is built whole, which would never end for the spaces that must be refused.
        legal = filter(None, (if_legal(space, v) for v in _vectors(space, points, np.full(len(space), np.nan), 0)))
        if len(grid := list(islice(legal, problem.iterations + 1))) > problem.iterations:
            raise OvertuneError(
                f"a grid with {points} points per number has more than the budget of {problem.iterations:,} trials. "
                "Lower `points`, raise `iterations`, or use sobol."
            )
        order = np.random.RandomState(problem.seed).permutation(len(grid))
        super().__init__(after_warm_start(problem, (Proposal(grid[place], "initial") for place in order)))


def _vectors(space: ConfigurationSpace, points: int, vector: Array, position: int) -> Iterator[Array]:
    if position == len(space):
        yield vector.copy()
        return
    parameter = space[space.at[position]]
    for value in grid_of(parameter, points) if is_active(space, parameter.name, vector) else [np.nan]:
        vector[position] = value
        yield from _vectors(space, points, vector, position + 1)

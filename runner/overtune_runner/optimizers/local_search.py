"""SMAC 2.0.2's local search, with all walks taking each step together on arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from ConfigSpace import CategoricalHyperparameter, ConfigurationSpace, OrdinalHyperparameter

from overtune_runner.core.compiled import kernel
from overtune_runner.core.types import Array
from overtune_runner.optimizers.vectors import are_legal, from_unit, grid_of, is_numeric, switch_off_inactive

# SMAC replaces ConfigSpace's 4 neighbours at a step of 0.2 with these.
NEIGHBOURS, STEP = 8, 0.05
# A walk ends once it has found no better neighbour this many times.
PLATEAU_STEPS = 10
# An integer with more values than this moves like a real number, and is then rounded.
MAX_LISTED_VALUES = 10_000
REAL, INTEGER, ORDINAL, CHOICE = range(4)


class LocalSearch:
    """Climbs by one-exchange moves. Changing a choice switches its new parameters on, at their defaults."""

    def __init__(self, space: ConfigurationSpace, seed: int) -> None:
        self._space, self._random = space, np.random.RandomState(seed)
        self._kinds = np.array([_kind_of(parameter) for parameter in space.values()])
        listed = [_values_of(parameter) for parameter in space.values()]
        self._values, self._offsets = np.concatenate(listed), np.cumsum([0, *map(len, listed)])
        self._defaults = np.array([parameter.to_vector(parameter.default_value) for parameter in space.values()], float)
        self._has_children = np.array([bool(space.children_of[name]) for name in space])
        self._wide_integers = [
            (position, p) for position, p in enumerate(space.values()) if MAX_LISTED_VALUES < p.size < np.inf
        ]

    def climb(self, starts: Array, score: Callable[[Array], Array]) -> Array:
        """Return each walk's end point. A step goes to the first better neighbour, in a random order."""
        points, scores, plateau_steps = starts.copy(), score(starts), np.zeros(len(starts), int)
        while len(walking := np.flatnonzero(plateau_steps < PLATEAU_STEPS)):
            origins, neighbours, turns = self.neighbours(points[walking])
            plateau_steps[walking] += 1
            if not len(neighbours):
                continue
            found, walks = score(neighbours), walking[origins]
            # Failing a better neighbour, a walk drifts to the first that is as good.
            eligible = np.flatnonzero(found >= scores[walks])
            is_level = found[eligible] == scores[walks[eligible]]
            ranked = eligible[np.lexsort((turns[eligible], is_level, walks[eligible]))]
            moved, first = np.unique(walks[ranked], return_index=True)
            chosen = ranked[first]
            plateau_steps[moved] -= found[chosen] > scores[moved]
            points[moved], scores[moved] = neighbours[chosen], found[chosen]
        return points

    def neighbours(self, points: Array) -> tuple[Array, Array, Array]:
        """Return three arrays over all neighbours: the row of origin, the vector, and the turn in a random order."""
        room = (~np.isnan(points)).sum(axis=0) @ np.where(self._kinds == CHOICE, np.diff(self._offsets), NEIGHBOURS + 1)
        moves, draws = np.empty((2, room), int), np.empty((2, room))
        seed = self._random.randint(2**31)
        count = _list_moves(points, self._kinds, self._offsets, self._values, seed, moves, draws)
        (origins, positions), (values, turns) = moves[:, :count], draws[:, :count]
        for position, parameter in self._wide_integers:
            values[positions == position] = from_unit(parameter, values[positions == position])
        neighbours = points[origins]
        neighbours[np.arange(count), positions] = values
        switching = np.flatnonzero(self._has_children[positions])
        switched = np.where(np.isnan(points), self._defaults, points).T.take(origins[switching], axis=1)
        switched[positions[switching], np.arange(len(switching))] = values[switching]
        switch_off_inactive(self._space, switched)
        neighbours[switching] = switched.T
        # Putting a forbidden neighbour back where it came from spares a copy of all the others.
        forbidden = np.flatnonzero(~are_legal(self._space, neighbours.T))
        neighbours[forbidden], turns[forbidden] = points[origins[forbidden]], np.inf
        return origins, neighbours, turns


def _kind_of(parameter: Any) -> int:
    if isinstance(parameter, CategoricalHyperparameter):
        return CHOICE
    if isinstance(parameter, OrdinalHyperparameter):
        return ORDINAL
    return INTEGER if parameter.size <= MAX_LISTED_VALUES else REAL


def _values_of(parameter: Any) -> Array:
    if _kind_of(parameter) == REAL:
        return np.empty(0)
    if is_numeric(parameter):
        return np.asarray(parameter.to_vector(np.arange(parameter.lower, parameter.upper + 1)), float)
    return grid_of(parameter, 0)


@kernel("f8(f8)")
def _step_from(value: float) -> float:
    moved = -1.0
    while not 0 <= moved <= 1:
        moved = value + STEP * np.random.standard_normal()
    return moved


@kernel("i8(f8[::1], f8)")
def _nearest(listed: Array, value: float) -> int:
    low, high = 0, len(listed) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if 2 * value > listed[middle] + listed[middle + 1] else (low, middle)
    return low


@kernel("i8(f8[::1], i8, f8, f8[::1])")
def _other_values(listed: Array, kind: int, value: float, found: Array) -> int:
    """Write one parameter's neighbouring values to `found`, and return their number."""
    if kind == REAL:
        for count in range(NEIGHBOURS):
            found[count] = _step_from(value)
        return NEIGHBOURS
    centre, count = _nearest(listed, value), 0
    is_sampled = kind == INTEGER and len(listed) > NEIGHBOURS + 1
    draws, max_step = (5 * NEIGHBOURS if is_sampled else 0), (1 if kind == ORDINAL else len(listed))
    # If the random steps find too few distinct integers, the nearest ones make up the rest.
    for attempt in range(draws + 2 * max_step):
        distance, side = divmod(attempt - draws, 2)
        at = _nearest(listed, _step_from(value)) if attempt < draws else centre + (distance + 1) * (1 - 2 * side)
        is_new = 0 <= at < len(listed) and at != centre
        for earlier in range(count if is_new and is_sampled else 0):
            is_new &= found[earlier] != listed[at]
        if is_new:
            found[count] = listed[at]
            count += 1
        if is_sampled and count == NEIGHBOURS:
            break
    return count


@kernel("i8(f8[:, ::1], i8[::1], i8[::1], f8[::1], i8, i8[:, ::1], f8[:, ::1])")
def _list_moves(
    points: Array, kinds: Array, offsets: Array, values: Array, seed: int, moves: Array, draws: Array
) -> int:
    """Write each move's point and parameter to `moves`, and its value and turn to `draws`. Return their number."""
    np.random.seed(seed)
    start = 0
    for point in range(len(points)):
        for position in range(len(kinds)):
            if np.isnan(points[point, position]):
                continue
            listed, found = values[offsets[position] : offsets[position + 1]], draws[0, start:]
            count, turn = _other_values(listed, kinds[position], points[point, position], found), 0.0
            for move in range(count):
                other = move + int(np.random.random() * (count - move))
                found[move], found[other] = found[other], found[move]
                # With exponential waits, each parameter is as likely to come next, however many moves it has left.
                turn -= np.log(1 - np.random.random())
                moves[0, start + move], moves[1, start + move], draws[1, start + move] = point, position, turn
            start += count
    return start

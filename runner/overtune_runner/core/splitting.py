"""Cuts rows into parts that keep class shares, keep groups whole, or keep the order of time.

Every split puts the rows in order and then cuts. The order makes any stretch of rows a fair part.
"""

from dataclasses import dataclass

import numpy as np

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.types import Array

REGRESSION_STRATA = 10
MIN_TRAINING_ROWS = 4


@dataclass(frozen=True)
class Fold:
    train: Array
    val: Array
    # The rows whose loss the optimizer is told, if `val` is hidden from it.
    search_val: Array | None = None

    @property
    def searched(self) -> Array:
        """The rows whose loss steers the search."""
        return self.val if self.search_val is None else self.search_val

    def at_fidelity(self, share: float) -> Fold:
        """Return the fold with only the last `share` of its training rows.

        Those are a representative sample, and the most recent if rows are ordered in time.
        """
        return Fold(self.train[-max(round(share * len(self.train)), MIN_TRAINING_ROWS) :], self.val, self.search_val)


@dataclass(frozen=True)
class Structure:
    """What a split must respect, for each row. There are groups or times, never both."""

    strata: Array | None = None
    groups: Array | None = None
    times: Array | None = None

    def take(self, rows: Array) -> Structure:
        return Structure(*(None if values is None else values[rows] for values in vars(self).values()))

    def arrange(self, rows: Array, seed: int) -> Array:
        random = np.random.RandomState(seed)
        if self.times is not None:
            rows = rows[random.permutation(len(rows))]
            return rows[self.times[rows].argsort(kind="stable")]
        if self.groups is None and self.strata is None:
            return rows[random.permutation(len(rows))]
        units = np.unique(rows if self.groups is None else self.groups[rows], return_inverse=True)[1]
        places: Array = random.permutation(units.max() + 1)
        if self.strata is not None:
            places = _spread_evenly(places, units, self.strata[rows], random)
        return rows[np.lexsort((units, places[units]))]

    def cut(self, ordered: Array, positions: list[int]) -> list[Array]:
        """Split the rows at `positions`, moving each cut to the nearest place that divides no group or timestamp."""
        units = self.times if self.groups is None else self.groups
        if units is None:
            return np.split(ordered, positions)
        edges = np.flatnonzero(units[ordered][1:] != units[ordered][:-1]) + 1
        if len(edges) < len(positions):
            kind = "distinct times" if self.groups is None else "groups"
            raise OvertuneError(
                f"{len(ordered):,} rows must be cut into {len(positions) + 1} parts, "
                f"but they have too few {kind}: {len(edges) + 1}."
            )
        nearest, steps = np.abs(edges[:, None] - positions).argmin(axis=0), np.arange(len(positions))
        distinct = np.maximum.accumulate(nearest - steps).clip(max=len(edges) - len(positions)) + steps
        return np.split(ordered, edges[distinct])

    def holdout(self, ordered: Array, train_share: float) -> Fold:
        return Fold(*self.cut(ordered, [min(round(train_share * len(ordered)), len(ordered) - 1)]))

    def folds(self, ordered: Array, count: int) -> list[Fold]:
        """Return `count` folds. With times, each fold trains on all earlier rows, and the first block only trains."""
        chained = self.times is not None
        sizes = [len(block) for block in np.array_split(ordered, count + chained)]
        blocks = self.cut(ordered, np.cumsum(sizes[:-1]).tolist())
        return [
            Fold(np.concatenate(blocks[:k] + ([] if chained else blocks[k + 1 :])), blocks[k])
            for k in range(chained, len(blocks))
        ]


def strata_of(y: Array, n_classes: int) -> Array:
    """Return each row's stratum: its class, or its decile of a regression target."""
    return y if n_classes else np.quantile(y, np.linspace(0, 1, REGRESSION_STRATA + 1)[1:-1]).searchsorted(y)


def _spread_evenly(places: Array, units: Array, strata: Array, random: np.random.RandomState) -> Array:
    """Return a position between 0 and 1 for each unit, evenly spaced within each stratum.

    A group counts as its rarest stratum.
    """
    rarity = (-np.bincount(strata)).argsort(kind="stable").argsort()
    of_unit = np.zeros(len(places), dtype=int)
    np.maximum.at(of_unit, units, rarity[strata])
    sizes = np.bincount(of_unit)
    ranks = np.lexsort((places, of_unit)).argsort() - (sizes.cumsum() - sizes)[of_unit]
    return np.asarray((ranks + random.uniform(size=len(sizes))[of_unit]) / sizes[of_unit])

"""A dataset as runs see it: numbers, category codes and a target."""

from dataclasses import dataclass

import numpy as np

from overtune_runner.core.types import Array, Task

# The roles that a row can have in one of a task's splits.
TRAINS, TESTS, UNUSED = "t", "T", "-"


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    task: Task
    target: str
    n_rows: int
    numeric: list[str]
    categorical: list[str]
    # The sorted class names, empty for regression. A label is a position in this list.
    classes: list[str]
    content_hash: str
    # What was dropped or converted on reading, in words.
    notes: list[str]
    # Columns that shape the splits, and are not features.
    group: str | None = None
    time: str | None = None
    # An OpenML task's splits. Each cell has a letter for its row's role in each of them.
    splits: str | None = None


@dataclass(frozen=True)
class Rows:
    # The numeric features have the shape (rows, columns), with NaN for a missing value.
    numbers: Array
    # Each category code is a position in its column's levels, or -1 for a missing value.
    codes: Array
    y: Array

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array) -> Rows:
        return Rows(self.numbers[rows], self.codes[rows], self.y[rows])


@dataclass(frozen=True)
class Sample:
    """The rows of one run."""

    info: DatasetInfo
    levels: list[list[str]]
    pool: Rows
    test: Rows

    def texts(self, codes: Array) -> Array:
        """Return category codes as their texts, with NaN for a missing value."""
        texts = np.empty(codes.shape, dtype=object)
        for column, levels in enumerate(self.levels):
            texts[:, column] = np.array([*levels, np.nan], dtype=object)[codes[:, column]]
        return texts


def filled_columns(rows: Rows) -> tuple[Array, Array]:
    """Return the positions of the numeric and of the categorical columns that have any value.

    A pipeline learns from these columns alone.
    """
    return np.flatnonzero(~np.isnan(rows.numbers).all(axis=0)), np.flatnonzero((rows.codes >= 0).any(axis=0))

"""Rows as codes into each column's distinct values, so that a transform touches each value once."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from overtune_runner.core.compiled import kernel
from overtune_runner.core.dataset import Rows
from overtune_runner.core.types import Array

_serials = count()


class CodedRows:
    """Rows stored as codes into each column's distinct values, with the numeric columns first."""

    def __init__(self, rows: Rows, pool_levels: list[Array]) -> None:
        self.rows, self.levels = rows, pool_levels
        # Cache keys use this number, because an id() can be reused once its object is gone.
        self.serial = next(_serials)
        n_numeric = rows.numbers.shape[1]
        self.codes = np.empty((n_numeric + len(pool_levels), len(rows)), dtype=np.uint32)
        self.distinct: list[Array] = []
        # Each missing number has a code of its own, as an imputer may fill each differently.
        for column, numbers in enumerate(rows.numbers.T):
            missing = np.isnan(numbers)
            distinct, self.codes[column, ~missing] = np.unique(numbers[~missing], return_inverse=True)
            self.codes[column, missing] = len(distinct) + np.arange(missing.sum())
            self.distinct.append(distinct)
        # Levels outside the pool are all alike to a pipeline, and share the code after the pool's.
        for column, (codes, levels) in enumerate(zip(rows.codes.T, pool_levels, strict=True), n_numeric):
            self.codes[column] = np.where(np.isin(codes, levels), np.searchsorted(levels, codes), len(levels))
        self.incomplete = np.flatnonzero(np.isnan(rows.numbers).any(axis=1))


@dataclass(frozen=True)
class Lookup:
    """A matrix whose cell (row, j) is values[starts[j] + codes[sources[j], row]]."""

    codes: Array
    sources: Array
    lengths: Array
    values: Array

    @classmethod
    def of(cls, codes: Array, sources: Array, columns: list[Array]) -> Lookup:
        return cls(codes, sources, np.array([len(column) for column in columns]), np.concatenate(columns))

    @cached_property
    def starts(self) -> Array:
        return np.asarray(np.cumsum(self.lengths) - self.lengths)

    def __len__(self) -> int:
        return int(self.codes.shape[1])

    def with_values(self, values: Array) -> Lookup:
        return replace(self, values=values)

    def spread(self, by_column: Array) -> Array:
        """Repeat one number per column for each of that column's values."""
        return np.repeat(by_column, self.lengths)

    def dense(self, rows: Array) -> Array:
        matrix = np.empty((len(self.sources), len(rows)))
        _gather(self.codes, self.sources, self.starts, self.values, rows, matrix)
        return matrix.T


@kernel("void(u4[:, ::1], i8[::1], i8[::1], f8[::1], u4[::1], f8[:, ::1])")
def _gather(codes: Array, sources: Array, starts: Array, values: Array, rows: Array, matrix: Array) -> None:
    for column in range(len(sources)):
        column_codes, column_values, out = codes[sources[column]], values[starts[column] :], matrix[column]
        for position in range(len(rows)):
            out[position] = column_values[column_codes[rows[position]]]

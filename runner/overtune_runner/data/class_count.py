"""Refuses a target with too many classes while its file is being read, not after."""

from collections.abc import Iterable

import polars as pl

from overtune_runner.core.errors import OvertuneError
from overtune_runner.data.cell_types import typed_columns
from overtune_runner.data.columns import typed_column
from overtune_runner.data.limits import MAX_CLASSES, check_classes
from overtune_runner.data.raw_table import RawTable
from overtune_runner.study.dataset_spec import DatasetSpec


class ClassCount:
    """Counts a target's distinct values as they are read. Without `spec` there is no target to count."""

    def __init__(self, spec: DatasetSpec | None = None) -> None:
        self._spec, self._distinct = spec, pl.Series()
        self.wants_more = spec is not None and spec.task != "regression"

    def add_all(self, blocks: Iterable[pl.Series], separator: str | None = None) -> None:
        """Count the blocks' values, and stop reading as soon as no more are needed."""
        for cells in blocks:
            self.add(cells, separator)
            if not self.wants_more:
                return

    def add(self, cells: pl.Series, separator: str | None = None) -> None:
        if not (self.wants_more and self._spec):
            return
        self._distinct = pl.concat([self._distinct, cells] if len(self._distinct) else [cells]).unique()
        if len(self._distinct) <= MAX_CLASSES:
            return
        try:
            values, _ = typed_columns(RawTable(self._distinct.to_frame(), separator), self._spec, [])
            labels = typed_column(values.to_series(), [])
        except OvertuneError:  # Other columns may resolve the error, and the whole file gives correct row numbers.
            self.wants_more = False
            return
        self.wants_more = self._spec.task is not None or not labels.dtype.is_float()
        if self.wants_more:
            check_classes(cells.name, labels.drop_nulls().n_unique())

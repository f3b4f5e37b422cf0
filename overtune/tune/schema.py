"""The columns that a tuned model learned from, and how to find them again in new rows."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from overtune.tune.features import Layout
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.types import Array
from overtune_runner.data.cell_types import Spelling, typed_columns
from overtune_runner.data.columns import as_enum, find_column, levels_of, typed_column
from overtune_runner.data.raw_table import RawTable
from overtune_runner.study.table_options import ReadOptions

UNSEEN = -1


@dataclass(frozen=True)
class Schema:
    numeric: list[str]
    # The columns in `numeric` that hold dates or times.
    temporal: list[str]
    # Each categorical column's sorted levels.
    levels: dict[str, list[str]]
    # This is None in a model saved by release 0.2.0.
    spelling: Spelling | None = None

    @classmethod
    def of(cls, frame: pl.DataFrame, spelling: Spelling) -> Schema:
        typed = [typed_column(column, []) for column in frame]
        return cls(
            [column.name for column in typed if column.dtype.is_float()],
            [column.name for column in frame if column.dtype.is_temporal()],
            {c.name: levels_of(as_enum(c)) for c in typed if not c.dtype.is_float()},
            spelling,
        )

    @property
    def names(self) -> list[str]:
        return [*self.numeric, *self.levels]

    def without(self, name: str) -> Schema:
        levels = {column: own for column, own in self.levels.items() if column != name}
        return replace(self, numeric=[column for column in self.numeric if column != name], levels=levels)

    def layout(self, n_classes: int) -> Layout:
        return Layout(len(self.numeric), [len(levels) for levels in self.levels.values()], n_classes)

    def read(self, raw: RawTable, options: ReadOptions) -> pl.DataFrame:
        """Return the model's columns from new rows, typed as they were when it was tuned."""
        try:
            cells = [raw.frame[find_column(raw.frame, "column", name)].alias(name) for name in self.names]
        except OvertuneError as error:
            raise OvertuneError(f"the model needs a column that the table lacks: {error}") from None
        if not (self.spelling or raw.separator):
            # A model from 0.2.0 took a Parquet file's text as it stood, including "NA".
            return pl.DataFrame(cells)
        numeric = tuple(name for name in self.numeric if name not in self.temporal)
        kinds = options.model_copy(update={"categorical": tuple(self.levels), "numeric": numeric})
        return typed_columns(replace(raw, frame=pl.DataFrame(cells)), kinds, [], self.spelling)[0]

    def matrix(self, frame: pl.DataFrame) -> Array:
        """Return a matrix of the numeric columns and then the category codes. A missing or unseen category is -1."""
        matrix = np.empty((len(frame), len(self.names)))
        for position, name in enumerate(self.names):
            matrix[:, position] = self._codes(frame[name]) if name in self.levels else self._numbers(frame[name])
        return matrix

    def unseen(self, frame: pl.DataFrame) -> list[str]:
        """Return a warning for each column that has categories the model has not seen."""
        counts = {
            name: int((self._codes(frame[name]) == UNSEEN).sum()) - frame[name].null_count() for name in self.levels
        }
        return [
            f"{name} has a category that the model never saw in {rows:,} of {len(frame):,} rows. It counts as missing."
            for name, rows in counts.items()
            if rows
        ]

    def _numbers(self, column: pl.Series) -> Array:
        is_temporal = column.name in self.temporal
        if column.count() and not (column.dtype.is_temporal() if is_temporal else column.dtype.is_numeric()):
            raise OvertuneError(
                f"column {column.name!r} held {'dates' if is_temporal else 'numbers'} when the model was tuned, "
                f"but here it has {column.drop_nulls()[0]!r}."
            )
        return typed_column(column, []).to_numpy() if column.count() else np.full(len(column), np.nan)

    def _codes(self, column: pl.Series) -> Array:
        levels = self.levels[column.name]
        texts = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)

        def codes_of(texts: pl.Series) -> pl.Series:
            return texts.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int64)

        keys = _respelt(pl.Series(levels, dtype=pl.String))
        by_key = dict(zip(keys.filter(keys.is_unique()), pl.Series(levels).filter(keys.is_unique()), strict=True))
        codes = codes_of(texts)
        if codes.null_count() > texts.null_count():
            codes = codes.fill_null(
                codes_of(_respelt(texts).replace_strict(by_key, default=None, return_dtype=pl.String))
            )
        return codes.fill_null(UNSEEN).to_numpy()


def _respelt(texts: pl.Series) -> pl.Series:
    """Normalize the ways in which programs write one category, such as 007, 7 and 7.0, or TRUE, true and 1."""
    return texts.str.to_lowercase().str.replace(r"^0*(\d+)(\.0)?$", "$1").replace({"true": "1", "false": "0"})

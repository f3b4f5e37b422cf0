"""Turns the frames that Python callers bring into Polars frames, and predicts for them."""

import warnings
from typing import Any

import pandas as pd
import polars as pl

from overtune.tune.model import Model
from overtune_runner.core.errors import InvalidValueError, OvertuneError
from overtune_runner.core.types import Array
from overtune_runner.data.raw_table import RawTable
from overtune_runner.study.table_options import ReadOptions

UNMIXED = ("date", "decimal", "integer", "floating", "mixed-integer-float")


def columns_of(frame: Any) -> list[pl.Series]:
    return (
        frame.get_columns()
        if isinstance(frame, pl.DataFrame)
        else [_from_pandas(c).alias(str(name)) for name, c in frame.items()]
    )


def blend_for(model: Model, frame: pl.DataFrame) -> Array:
    try:
        typed = model.schema.read(RawTable(frame), ReadOptions())
        for sentence in model.schema.unseen(typed):
            warnings.warn(sentence, UserWarning, stacklevel=4)
        return model.blend(typed)
    except OvertuneError as error:
        raise InvalidValueError(error) from None


def _from_pandas(column: pd.Series) -> pl.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pl.Series(pl.from_pandas(column.astype(object).astype("string"))).cast(pl.Categorical)
    column = column.infer_objects() if column.dtype == object else column
    # A column that mixes types is read from its text, as a file's would be.
    if column.dtype == object and pd.api.types.infer_dtype(column) not in UNMIXED:
        column = column.astype("string")
    return pl.Series(pl.from_pandas(column))

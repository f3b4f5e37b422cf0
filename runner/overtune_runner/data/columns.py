"""Makes a frame's columns into what a search needs: numbers, categories, and groups or times."""

from unicodedata import normalize

import numpy as np
import polars as pl

from overtune_runner.core.errors import OvertuneError, option, unknown_choice
from overtune_runner.core.types import Array


def normalize_name(name: str) -> str:
    """Normalize a name's letter case, surrounding spaces and Unicode form, for comparison."""
    return normalize("NFC", name.strip()).casefold()


def column_named(names: list[str], wanted: str) -> str | None:
    """Return the name that matches `wanted` exactly, or else the only one that matches in any letter case."""
    if wanted in names:
        return wanted
    key = normalize_name(wanted)
    matches = [name for name in names if normalize_name(name) == key]
    return matches[0] if len(matches) == 1 else None


def find_column(frame: pl.DataFrame, kind: str, wanted: str) -> str:
    if (name := column_named(frame.columns, wanted)) is None:
        raise OvertuneError(unknown_choice(kind, wanted, frame.columns))
    return name


def typed_column(column: pl.Series, notes: list[str]) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        raise OvertuneError(f"column {column.name!r} holds {column.dtype}, not numbers or text. {option('drop')} it.")
    if column.dtype.is_temporal():
        notes.append(f"read {column.name} as a time, in days")
        if column.dtype in (pl.Date, pl.Datetime):
            return column.dt.epoch("us") / 86_400e6
        return column.cast(pl.Duration("us")).to_physical() / 86_400e6
    if not column.dtype.is_numeric():
        return column if column.dtype in (pl.Categorical, pl.Enum) else column.cast(pl.String)
    numbers = column.cast(pl.Float64).fill_nan(None)
    if infinite := numbers.is_infinite().sum():
        notes.append(f"read {infinite:,} infinite values in {column.name} as missing")
        return numbers.replace([np.inf, -np.inf], None)
    return numbers


def split_column(frame: pl.DataFrame, name: str, is_time: bool) -> pl.Series:
    kind = "time" if is_time else "group"
    if name not in frame.columns:
        raise OvertuneError(f"the {kind} column {name!r} is empty.")
    # As text, long whole numbers stay distinct.
    column = frame[name].cast(pl.String) if frame[name].dtype.is_integer() and not is_time else frame[name]
    column = typed_column(column, [])
    if missing := column.null_count():
        raise OvertuneError(f"the {kind} column {column.name!r} is empty in {missing:,} rows. Fill or remove them.")
    if is_time and not column.dtype.is_float():
        raise OvertuneError(f"the time column {column.name!r} holds text, such as {column[0]!r}, not dates or numbers.")
    return column if is_time else as_enum(column)


def as_enum(column: pl.Series) -> pl.Series:
    column = column.cast(pl.String) if column.dtype.is_numeric() else column
    return column.cast(pl.Enum(column.unique().drop_nulls().cast(pl.String).sort()))


def levels_of(column: pl.Series) -> list[str]:
    assert isinstance(column.dtype, pl.Enum)
    return column.dtype.categories.to_list()


def values_of(column: pl.Series) -> Array:
    if column.dtype.is_float():
        return column.to_numpy()
    return column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()

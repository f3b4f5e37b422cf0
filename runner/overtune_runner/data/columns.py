"""Makes a frame's columns into what a search needs: numbers, categories, a target, and groups or times."""

from unicodedata import normalize

import numpy as np
import polars as pl

from overtune_runner.aliases import Array, Task
from overtune_runner.data.limits import MIN_ROWS, check_classes, check_shape
from overtune_runner.errors import OvertuneError, unknown

# A numeric target with up to this many whole values may be classes or a quantity.
AMBIGUOUS_TARGET_VALUES = 20


def folded(name: str) -> str:
    """Equal for the spellings of a name that people take for the same."""
    return normalize("NFC", name.strip()).casefold()


def column_named(names: list[str], wanted: str) -> str | None:
    """In any letter case, unless that leaves a choice."""
    if wanted in names:
        return wanted
    key = folded(wanted)
    matches = [name for name in names if folded(name) == key]
    return matches[0] if len(matches) == 1 else None


def find_column(frame: pl.DataFrame, kind: str, wanted: str) -> str:
    if (name := column_named(frame.columns, wanted)) is None:
        raise OvertuneError(unknown(kind, wanted, frame.columns))
    return name


def labelled(
    frame: pl.DataFrame, target: str, task: str | None, notes: list[str]
) -> tuple[pl.DataFrame, pl.Series, Task]:
    """The other columns and the target, in the rows that have one."""
    if target not in frame.columns:
        raise OvertuneError(unknown("target", target, frame.columns))
    check_shape(*frame.shape)
    labels = typed_column(frame[target], notes)
    if unlabelled := labels.null_count():
        frame, labels = frame.filter(labels.is_not_null()), labels.drop_nulls()
        notes.append(f"dropped {unlabelled:,} rows with no target")
    if len(frame) < MIN_ROWS:
        raise OvertuneError(f"it has {len(frame)} rows with a target, and overtune needs at least {MIN_ROWS}.")
    if empty := [column.name for column in frame if not column.count()]:
        notes.append(f"dropped empty columns: {', '.join(empty)}")
    features = pl.DataFrame([column for column in frame if column.name != target and column.count()])
    return features, *_target(labels, task)


def typed_column(column: pl.Series, notes: list[str]) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        raise OvertuneError(f"column {column.name!r} holds {column.dtype}, not numbers or text. `drop` it.")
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


def shaping(frame: pl.DataFrame, name: str, is_time: bool) -> pl.Series:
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


def _target(column: pl.Series, task: str | None) -> tuple[pl.Series, Task]:
    n_values = column.n_unique()
    if n_values == 1:
        raise OvertuneError(f"the target {column.name!r} is constant, so there is nothing to predict.")
    numeric = column.dtype.is_float()
    whole = numeric and bool((column == column.round()).all())
    if task is None and whole and 2 < n_values <= AMBIGUOUS_TARGET_VALUES:
        raise OvertuneError(
            f"the target {column.name!r} has {n_values} whole values, which could be classes or a quantity. "
            "Add `task: classification` or `task: regression`."
        )
    if task == "regression" or (task is None and numeric and n_values > 2):
        if not numeric:
            raise OvertuneError(f"regression needs numbers, but the target {column.name!r} holds text.")
        return column, "regression"
    check_classes(column.name, n_values)
    return as_enum(column.cast(pl.Int64) if whole else column), "binary" if n_values == 2 else "multiclass"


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

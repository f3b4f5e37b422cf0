"""Turns a raw table into the typed columns that a search learns from. Studies, `tune` and the estimators share it."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from overtune_runner.core.errors import OvertuneError, option
from overtune_runner.data.cell_types import Spelling, typed_columns
from overtune_runner.data.columns import find_column
from overtune_runner.data.labels import as_written, with_case_settled
from overtune_runner.data.raw_table import RawTable
from overtune_runner.study.table_options import ColumnOptions

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|idx|index|row|rowid|rownum)$)|[a-z](Id|ID)$")
MIN_IDENTIFIER_ROWS = 20
# A few rows may have been entered twice.
NEARLY_ALL = 0.98
FOOTER_ROWS, MIN_SUMMED_ROWS = 5, 10
TOTAL = re.compile(r"(?i)((grand |sub)?totals?|totale|sum|summe|gesamt(summe)?|average|mean):?")


@dataclass(frozen=True)
class Columns:
    """The typed columns of a table and their roles. Names are spelt as in the table."""

    frame: pl.DataFrame
    target: str | None
    group: str | None
    time: str | None
    kept: tuple[str, ...]
    # `dropped` lists every column that is left out, and `identifiers` those of them that identify a row.
    dropped: list[str]
    identifiers: list[str]
    spelling: Spelling
    notes: list[str]
    # The cells of the columns that were dropped on request. One of them may say which rows belong together.
    left_out: pl.DataFrame


def select_columns(raw: RawTable, options: ColumnOptions) -> Columns:
    """Type the table's columns and drop the unusable ones. Rows are dropped only if there is a target."""
    target, group, time = (
        name and find_column(raw.frame, role, name)
        for role, name in (("target", options.target), ("group", options.group), ("time", options.time))
    )
    categorical, numeric, dropped, kept = (
        [find_column(raw.frame, f"column in {option(key)}", name) for name in getattr(options, key)]
        for key in ("categorical", "numeric", "drop", "keep")
    )
    if target:
        if target in (*dropped, *kept, group, time):
            raise OvertuneError(f"the target, {target!r}, cannot also be dropped, kept, the group or the time.")
        refuse_total_row(raw := raw.without_empty_rows())
    # pandas and R write row numbers under these names. In a sorted file they leak the target.
    dropped += [name for name in raw.frame.columns[:1] if name in ("column 1", "Unnamed: 0")]
    dropped += [name for name in raw.frame.columns if name == "__index_level_0__"]
    dropped = [name for name in dict.fromkeys(dropped) if name not in (target, group, time, *kept)]
    identifiers = [name for name in dropped if ID_NAME.search(name) or _is_unique(raw.frame[name])]
    notes = [f"dropped columns: {', '.join(dropped)}"] if dropped else []
    left_out = pl.DataFrame([raw.frame[name] for name in dropped])
    raw = replace(raw, frame=pl.DataFrame([column for column in raw.frame if column.name not in dropped]))

    # A group's name is text however it looks, and a time or a regression target is not.
    categorical += [group] if group else []
    numeric += [
        name for name in (time, options.task == "regression" and target) if name and _is_digits(raw.frame[name])
    ]
    exact = options.model_copy(update={"categorical": tuple(categorical), "numeric": tuple(numeric)})
    frame, spelling = typed_columns(raw, exact, notes)
    frame = pl.DataFrame([column.cast(pl.String) if column.name in categorical else column for column in frame])
    if target:
        labels = with_case_settled(
            as_written(raw.frame[target], frame[target], options.task), options.class_case, notes
        )
        # The check is repeated now that the numbers are parsed, so that sums can be recognized.
        refuse_total_row(raw := replace(raw, frame=frame.with_columns(labels)))
        is_unlabelled = (labels.fill_nan(None) if labels.dtype.is_float() else labels).is_null()
        raw = raw.without(is_unlabelled, "with no target")
        frame, left_out = raw.frame, pl.DataFrame([column.filter(~is_unlabelled) for column in left_out])

    features = [column for column in frame if column.name not in (target, group, time)]
    empty = [c.name for c in features if len(c) and not (c.fill_nan(None) if c.dtype.is_float() else c).count()]
    found = [column.name for column in features if column.name not in kept and is_identifier(column)]
    notes += [f"dropped empty columns: {', '.join(empty)}"] if empty else []
    notes += [f"dropped columns that identify rows ({option('keep')} undoes it): {', '.join(found)}"] if found else []
    frame = pl.DataFrame([column for column in frame if column.name not in (*empty, *found)])
    if found and len(features) == len(empty) + len(found):
        raise OvertuneError(
            f"there is no column to predict from. These identify rows: {', '.join(found)}. See {option('keep')}."
        )
    dropped, identifiers = [*dropped, *empty, *found], [*identifiers, *found]
    return Columns(
        frame, target, group, time, tuple(kept), dropped, identifiers, spelling, [*raw.notes, *notes], left_out
    )


def is_identifier(column: pl.Series) -> bool:
    """Return whether the column identifies rows.

    Nearly every row must have its own value: text, or a whole number in a column that is sorted or named as an id.
    """
    if column.dtype.is_temporal() or not _is_unique(column):
        return False
    if not column.dtype.is_numeric():
        return True
    numbers = column.drop_nulls().cast(pl.Float64).to_numpy()
    steps = np.diff(numbers)
    in_order = max((steps > 0).mean(), (steps < 0).mean()) >= NEARLY_ALL
    return bool((numbers == numbers.round()).all() and (in_order or ID_NAME.search(column.name)))


def _is_unique(column: pl.Series) -> bool:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        return False
    values = column.drop_nulls()
    return len(values) >= MIN_IDENTIFIER_ROWS and values.n_unique() >= NEARLY_ALL * len(values)


def _is_digits(column: pl.Series) -> bool:
    return column.dtype == pl.String and bool(column.str.contains(r"^0\d+$").any())


def refuse_total_row(raw: RawTable, names: Iterable[str] | None = None) -> None:
    """Raise an error if one of the last rows is a total, judging by its label or by a column's sum.

    Only the columns with these `names` are judged, if they are given.
    Several rows are checked because notes may follow the total.
    """
    start = max(0, len(raw.frame) - FOOTER_ROWS)
    for column in raw.frame if names is None else map(raw.frame.get_column, names):
        for row, cell in enumerate(column[start:] if column.dtype in (pl.String, pl.Float64, pl.Int64) else [], start):
            if isinstance(cell, str) and TOTAL.fullmatch(cell) and (column == cell).sum() == 1:
                reason = f"is named {cell!r}"
            elif isinstance(cell, float | int) and _is_sum(cell, column[:row]):
                reason = f"has the sum of the column {column.name!r}"
            else:
                continue
            raise OvertuneError(
                f"{raw.place(row)} {reason}, and seems to sum up the others. Remove it, or move it up if it is data."
            )


def _is_sum(number: float, above: pl.Series) -> bool:
    is_close = number > 0 and math.isclose(number, above.cast(pl.Float64).sum(), rel_tol=1e-4)
    return is_close and not (above < 0).any() and (above > 0).sum() >= MIN_SUMMED_ROWS

"""An Excel sheet as comma-separated text, so that its header and cells are read as a text file's are."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from overtune_runner.data.class_count import ClassCount
from overtune_runner.data.columns import folded
from overtune_runner.data.limits import check_shape, check_size
from overtune_runner.data.text import Text
from overtune_runner.errors import OvertuneError, unknown

HEADER_WITHIN_ROWS = 50
ROWS_AT_ONCE = 2000
# The cells that hold anything, by column.
Row = dict[int, str]


def sheet_text(path: Path, sheet: str | None, a_column: str, classes: ClassCount) -> Text:
    """The named sheet, or else the one that has `a_column`."""
    # It is slow to import, and most data is not in Excel.
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            check_size(sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()))
            sheets = {s.title: s for s in openpyxl.load_workbook(file, read_only=True, data_only=True)}
            cells = _filled_columns(_rows(sheets[_title(sheets, sheet, a_column)]), a_column, classes)
    except OvertuneError:
        raise
    except Exception as error:  # openpyxl raises whatever its parsers do.
        raise OvertuneError(
            f"it is not a whole .xlsx workbook, or it has a password ({type(error).__name__})."
        ) from None
    return Text.of(cells.write_csv(include_header=False).encode(), "utf-8")


def _filled_columns(rows: Iterator[Row], target: str, classes: ClassCount) -> pl.DataFrame:
    """Without the empty ones, of which a note far to the right would add thousands."""
    head, parts, filled = list(islice(rows, HEADER_WITHIN_ROWS)), [pl.DataFrame()], set[int]()
    titles = ((n, k, text) for n, row in enumerate(head, 1) if len(row) > 1 for k, text in row.items())
    header_end, place, title = next((one for one in titles if folded(one[2]) == folded(target)), (0, -1, ""))
    rows, n_rows = chain(head, rows), 0
    while block := list(islice(rows, ROWS_AT_ONCE)):
        filled |= (places := set[int]().union(*block))
        classes.add(pl.Series(title, [row.get(place) for row in block[0 if n_rows else header_end :]], pl.String), ",")
        check_shape(n_rows := n_rows + len(block), len(filled))
        parts.append(pl.DataFrame([pl.Series(str(k), [row.get(k) for row in block], pl.String) for k in places]))
    return pl.concat(parts, how="diagonal").select(map(str, sorted(filled)))


def _title(sheets: dict[str, Any], wanted: str | None, a_column: str) -> str:
    if wanted is not None:
        if not (matches := [title for title in sheets if folded(title) == folded(wanted)]):
            raise OvertuneError(unknown("sheet", wanted, sheets))
        return matches[0]
    heads = {title: islice(_rows(sheet), HEADER_WITHIN_ROWS) for title, sheet in sheets.items()}
    having = [
        title for title, rows in heads.items() if any(folded(a_column) in map(folded, row.values()) for row in rows)
    ]
    if len(having) > 1:
        raise OvertuneError(
            f"the sheets {', '.join(having)} all have {a_column!r}. Add `sheet: {having[0]}`, or another."
        )
    return having[0] if having else next(iter(sheets))


def _rows(sheet: Any) -> Iterator[Row]:
    # Many programs write a wrong size, and formatting alone can stretch it to a million rows.
    sheet.reset_dimensions()
    for values in sheet.iter_rows(values_only=True):
        if cells := {k: text for k, value in enumerate(values) if value is not None and (text := _text(value))}:
            yield cells


def _text(value: object) -> str:
    match value:
        case float():
            # A fourth decimal keeps 1.234 from looking like a thousand.
            return str(int(value)) if value.is_integer() else re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value))
        case datetime() | date():
            return f"{value:%Y-%m-%d %H:%M:%S.%f}"
        case time():
            return repr((value.hour * 3600 + value.minute * 60 + value.second) / 86_400)
        case timedelta():
            return repr(value / timedelta(days=1))
    return str(value).strip()

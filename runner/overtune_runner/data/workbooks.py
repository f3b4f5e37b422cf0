"""An Excel sheet as comma-separated text, so that its header and cells are read as a text file's are."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

from overtune_runner.data.limits import check_shape, check_size
from overtune_runner.errors import OvertuneError, unknown

HEADER_WITHIN_ROWS = 50


def sheet_text(content: bytes, sheet: str | None, a_column: str) -> str:
    """The named sheet, or else the one that has `a_column`."""
    # It is slow to import, and most data is not in Excel.
    import openpyxl

    text = io.StringIO()
    try:
        check_size(sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        with warnings.catch_warnings(action="ignore"):
            sheets = {s.title: s for s in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)}
            rows = list(_rows(sheets[_title(sheets, sheet, a_column)]))
    except OvertuneError:
        raise
    except Exception as error:  # openpyxl raises whatever its parsers do.
        raise OvertuneError(
            f"it is not a whole .xlsx workbook, or it has a password ({type(error).__name__})."
        ) from None
    width = max(map(len, rows), default=0)
    check_shape(len(rows), width)
    csv.writer(text).writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


def _title(sheets: dict[str, Any], wanted: str | None, a_column: str) -> str:
    if wanted is not None:
        if not (matches := [title for title in sheets if title.casefold() == wanted.casefold()]):
            raise OvertuneError(unknown("sheet", wanted, sheets))
        return matches[0]
    heads = {title: islice(_rows(sheet), HEADER_WITHIN_ROWS) for title, sheet in sheets.items()}
    having = [
        title for title, rows in heads.items() if any(a_column.casefold() in map(str.casefold, row) for row in rows)
    ]
    if len(having) > 1:
        raise OvertuneError(
            f"the sheets {', '.join(having)} all have {a_column!r}. Add `sheet: {having[0]}`, or another."
        )
    return having[0] if having else next(iter(sheets))


def _rows(sheet: Any) -> Iterator[list[str]]:
    # Many programs write a wrong size, and formatting alone can stretch it to a million rows.
    sheet.reset_dimensions()
    for values in sheet.iter_rows(values_only=True):
        cells = list(map(_text, values))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield cells


def _text(value: object) -> str:
    match value:
        case None:
            return ""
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

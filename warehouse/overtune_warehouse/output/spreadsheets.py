"""Tables as CSV, in which users' text stays text."""

import json
import re

import polars as pl

FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
# A number or a lone sign, as class labels often are.
HARMLESS = r"^[+-](\d+(\.\d+)?)?$"


def to_csv(frame: pl.DataFrame, header: bool = True) -> str:
    """Return the frame as CSV, with an apostrophe before any text that a spreadsheet would run as a formula."""
    columns = []
    for column in frame:
        if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.String)):
            column = pl.Series(column.name, [_text(value) for value in column.to_list()], pl.String)
        if column.dtype == pl.String:
            column = column.zip_with(column.str.contains(HARMLESS), column.str.replace(FORMULA_START, "'$1"))
        columns.append(column.alias(re.sub(FORMULA_START, r"'\1", column.name)))
    return pl.DataFrame(columns).write_csv(include_header=header)


def _text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    return None if value is None else str(value)

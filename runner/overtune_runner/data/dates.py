"""Reads a column of text as dates, in the one format that fits all its cells."""

from datetime import date

import polars as pl

from overtune_runner.core.errors import OvertuneError, option
from overtune_runner.data.raw_table import RawTable

ORDERS = ("%d %m %y", "%m %d %y", "%y %m %d", "%Y %m %d", "%d %m %Y", "%m %d %Y")
DATE_FORMATS = [
    day + time
    for day in (
        *(order.replace(" ", mark) for order in ORDERS for mark in "/.-"),
        "%d-%b-%y", "%d-%b-%Y", "%d %B %Y", "%B %d, %Y", "%B %d %Y",
    )
    for time in ("", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p", "T%H:%M", "T%H:%M:%S%.f",
                 "T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z")
]  # fmt: skip
DATE_SHAPE = r"^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ]\p{L}{3,9}[- ]\d{2,4}|\p{L}{3,9} \d{1,2},? \d{4})([ T]|$)"
# The formats are narrowed down on this many cells, in case the first is the one at fault.
SAMPLED_CELLS = 5


def read_dates(
    raw: RawTable, column: pl.Series, given: str | None, preferred: str | None, last_year: int | None
) -> tuple[pl.Series, str]:
    """Parse the dates and return them with their format.

    The `given` format is always used, and otherwise `preferred` if it fits.
    """
    name, sample = column.name, column.drop_nulls().head(SAMPLED_CELLS)
    if preferred and not given and _parse(column, preferred).count() == column.count():
        given = preferred
    try:
        patterns = [given] if given else [pattern for pattern in DATE_FORMATS if _parse(sample, pattern).count()]
        parsed = {pattern: _parse(column, pattern) for pattern in patterns or DATE_FORMATS[:1]}
    except pl.exceptions.PolarsError:
        raise OvertuneError(f"{option('date_format')} {given!r} is not a strftime pattern for a date.") from None
    pattern, times = max(parsed.items(), key=lambda pair: pair[1].count())
    if len(unread := (times.is_null() & column.is_not_null()).arg_true()):
        raise OvertuneError(
            f"column {name!r} holds dates, but {raw.place(unread[0])} has {column[unread[0]]!r:.80}, which "
            f"{f'is not written as {pattern!r}' if given or times.count() else 'fits no known format'}. "
            f"Correct the cell, give {option('date_format')}, or list the column under {option('categorical')}."
        )
    if rivals := [
        rival for rival, other in parsed.items() if other.count() == times.count() and not times.equals(other)
    ]:
        choices = " or ".join(f"{option('date_format', repr(choice))}" for choice in (pattern, *rivals))
        raise OvertuneError(
            f"the dates in column {name!r}, such as {sample[0]!r}, can be read in several ways. Add {choices}."
        )
    if "%y" not in pattern:
        return times, pattern
    if last_year:
        return times.dt.offset_by(((last_year - times.dt.year()) // 100 * 100).cast(pl.String) + "y"), pattern
    this_year = date.today().year
    if len(late := (times.dt.year() > this_year + 1).arg_true()):
        year = times[late[0]].year
        raise OvertuneError(
            f"in column {name!r}, {raw.place(late[0])} has {column[late[0]]!r}, which could be in {year - 100} or "
            f"{year}. Add {option('date_format', repr(pattern))} and the latest possible year, "
            f"as in {option('last_year', this_year)}."
        )
    return times, pattern


def _parse(texts: pl.Series, pattern: str) -> pl.Series:
    times = texts.str.to_datetime(pattern, strict=False, time_unit="us").dt.replace_time_zone(None)
    # %Y would take "24" for the year 24.
    return times.set((times.dt.year() < 1000).fill_null(False), None)

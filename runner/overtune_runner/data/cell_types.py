"""Reads a column of text cells as numbers, dates or categories, and refuses to guess."""

import polars as pl

from overtune_runner.errors import OvertuneError
from overtune_runner.study.spec import ReadOptions

MISSING = ["", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"]
# These are missing among numbers, and may be a category among words.
MISSING_NUMBERS = ["none", "-", "--", "–", "—", ".", "#div/0!", "#value!", "#num!"]  # noqa: RUF001
# A column with this share of numbers is numeric with mistakes in it, not categorical.
MOSTLY = 0.8
DATE_FORMATS = [
    day + time
    for day in (
        *(order.replace(" ", mark) for order in ("%d %m %y", "%m %d %y") for mark in "/.-"),
        *(order.replace(" ", mark) for order in ("%Y %m %d", "%d %m %Y", "%m %d %Y") for mark in "/.-"),
        "%d-%b-%y", "%d-%b-%Y", "%d %B %Y", "%B %d, %Y", "%B %d %Y",
    )
    for time in ("", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p", "T%H:%M", "T%H:%M:%S%.f",
                 "T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z")
]  # fmt: skip
DATE_SHAPE = r"^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ]\p{L}{3,9}[- ]\d{2,4}|\p{L}{3,9} \d{1,2},? \d{4})([ T]|$)"


def typed_columns(cells: pl.DataFrame, options: ReadOptions, separator: str, notes: list[str]) -> pl.DataFrame:
    texts = [_without(column, MISSING) for column in cells]
    readings = {column.name: _readings(column) for column in texts if column.name not in options.categorical}
    decimal = options.decimal or _decimal_mark(readings, separator)
    return pl.DataFrame(
        [
            _typed(column, readings[column.name], decimal, options, notes) if column.name in readings else column
            for column in texts
        ]
    )


def _without(column: pl.Series, spellings: list[str]) -> pl.Series:
    spelt = column.str.contains(f"(?i)^({'|'.join(map(pl.escape_regex, spellings))})$")
    return column.set(spelt.fill_null(False), None) if spelt.any() else column


def _readings(column: pl.Series) -> dict[str, pl.Series]:
    """The column's numbers under each decimal mark, with null where a cell is not one."""
    plain = column.cast(pl.Float64, strict=False)
    # Most columns hold plain numbers, and of those only 1.234 can be read another way.
    if plain.null_count() == column.null_count():
        with_commas = plain.set(column.str.contains(".", literal=True).fill_null(False), None)
        if len(rows := column.str.contains(r"^[+-]?[1-9]\d{0,2}\.\d{3}$").arg_true()):
            with_commas = with_commas.scatter(rows, column[rows].str.replace(".", "", literal=True).cast(pl.Float64))
        return {".": plain, ",": with_commas}
    if not column.str.contains(r"^\W*(\d|(?i:inf))").any():
        return {".": plain, ",": plain}
    bare = (
        column.str.replace("−", "-", literal=True)  # noqa: RUF001
        .str.replace(r"^\((.*)\)$", "-$1")
        .str.replace_all(r"^(-?)\p{Sc}\s*|\s*[\p{Sc}%]$", "$1")
    )
    readings = {}
    for mark, other in ((".", ","), (",", ".")):
        grouped = bare.str.contains(rf"^[+-]?[1-9]\d{{0,2}}([{other}'’\s]\d{{3}})+(\{mark}\d*)?$")  # noqa: RUF001
        digits = bare.str.replace_all(rf"[{other}'’\s]", "").zip_with(  # noqa: RUF001
            grouped, bare.str.replace(other, "!", literal=True)
        )
        readings[mark] = digits.str.replace(mark, ".", literal=True).cast(pl.Float64, strict=False)
    return readings


def _decimal_mark(readings: dict[str, dict[str, pl.Series]], separator: str) -> str:
    """The mark that the file's own numbers prove. 1,5 proves one; 1,500 does not."""
    proof = {
        mark: sum(max(0, by[mark].count() - by[other].count()) for by in readings.values())
        for mark, other in ((".", ","), (",", "."))
    }
    if proof["."] != proof[","]:
        return max(proof, key=proof.__getitem__)
    for name, by in readings.items():
        # Where commas separate cells, decimal commas are not in use.
        if separator != "," and len(differing := (by["."] != by[","]).arg_true()):
            raise OvertuneError(
                f"column {name!r}, row {differing[0] + 1}, could be {by['.'][differing[0]]:g} or "
                f"{by[','][differing[0]]:g}. Add `decimal: '.'` or `decimal: ','`."
            )
    return "."


def _typed(
    column: pl.Series, readings: dict[str, pl.Series], decimal: str, options: ReadOptions, notes: list[str]
) -> pl.Series:
    numbers = readings[decimal]
    present = column if numbers.count() == column.count() else _without(column, MISSING_NUMBERS)
    if numbers.count() and numbers.count() == present.count():
        return numbers
    if present.count() and present.str.contains(DATE_SHAPE).sum() >= MOSTLY * present.count():
        return _dates(present, options.date_format)
    if max(reading.count() for reading in readings.values()) >= max(1, MOSTLY * present.count()):
        row = (numbers.is_null() & present.is_not_null()).arg_true()[0]
        raise OvertuneError(
            f"column {column.name!r} holds numbers, but row {row + 1} has {column[row]!r}. "
            "Correct the cell, or list the column under `categorical`."
        )
    if numbers.count():
        notes.append(f"read {column.name} as categories: it mixes numbers and text")
    return column.str.to_lowercase() if column.str.contains("(?i)^(true|false)$").all() else column


def _dates(column: pl.Series, date_format: str | None) -> pl.Series:
    def parse(texts: pl.Series, pattern: str) -> pl.Series:
        times = texts.str.to_datetime(pattern, strict=False, time_unit="us").dt.replace_time_zone(None)
        # %Y would take "24" for the year 24.
        return times.set((times.dt.year() < 1000).fill_null(False), None)

    first = column.drop_nulls().head(1)
    candidates = [date_format] if date_format else [f for f in DATE_FORMATS if parse(first, f).count()]
    try:
        parsed = {pattern: parse(column, pattern) for pattern in candidates}
    except pl.exceptions.PolarsError:
        raise OvertuneError(f"`date_format` {date_format!r} is not a strftime pattern for a date.") from None
    fitting = {pattern: times for pattern, times in parsed.items() if times.count() == column.count()}
    if not fitting:
        raise OvertuneError(
            f"column {column.name!r} looks like dates, such as {first[0]!r}, but no one format fits them all. "
            "Correct them, give `date_format`, or list the column under `categorical`."
        )
    pattern, times = next(iter(fitting.items()))
    for rival, other in fitting.items():
        if not times.equals(other):
            raise OvertuneError(
                f"the dates in column {column.name!r}, such as {first[0]!r}, can be read two ways. "
                f"Add `date_format: '{pattern}'` or `date_format: '{rival}'`."
            )
    return times

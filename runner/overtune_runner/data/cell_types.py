"""Reads a column of text cells as numbers, dates or categories, and refuses to guess."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class _Numbers:
    """How a column reads under each decimal mark. Only the likelier reading is kept, to save memory."""

    cells: int
    counts: dict[str, int]
    likelier: str
    values: pl.Series
    # The first cell that is another number under the other mark, in words.
    doubt: str | None

    @classmethod
    def of(cls, column: pl.Series) -> "_Numbers":
        by = _readings(column)
        counts, doubt = {mark: reading.count() for mark, reading in by.items()}, None
        if len(differing := (by["."] != by[","]).arg_true()):
            row = differing[0]
            doubt = f"column {column.name!r}, row {row + 1}, could be {by['.'][row]:g} or {by[','][row]:g}."
        likelier = max(counts, key=counts.__getitem__)
        return cls(column.count(), counts, likelier, by[likelier], doubt)


def typed_columns(cells: pl.DataFrame, options: ReadOptions, separator: str, notes: list[str]) -> pl.DataFrame:
    found = {c.name: _Numbers.of(_without(c, MISSING)) for c in cells if c.name not in options.categorical}
    decimal = options.decimal or _decimal_mark(list(found.values()), separator)

    def typed(column: pl.Series) -> pl.Series:
        if (numbers := found.pop(column.name, None)) is None:
            return _without(column, MISSING)
        if decimal == numbers.likelier and 0 < numbers.counts[decimal] == numbers.cells:
            return numbers.values
        return _typed(_without(column, MISSING), numbers, decimal, options, notes)

    return pl.DataFrame([typed(column) for column in cells])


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


def _decimal_mark(columns: list[_Numbers], separator: str) -> str:
    """The mark that the file's own numbers prove. 1,5 proves one; 1,500 does not."""
    proof = {
        mark: sum(max(0, column.counts[mark] - column.counts[other]) for column in columns)
        for mark, other in ((".", ","), (",", "."))
    }
    if proof["."] != proof[","]:
        return max(proof, key=proof.__getitem__)
    # Where commas separate cells, decimal commas are not in use.
    if separator != "," and (doubts := [column.doubt for column in columns if column.doubt]):
        raise OvertuneError(f"{doubts[0]} Add `decimal: '.'` or `decimal: ','`.")
    return "."


def _typed(column: pl.Series, found: _Numbers, decimal: str, options: ReadOptions, notes: list[str]) -> pl.Series:
    numbers = found.values if decimal == found.likelier else _readings(column)[decimal]
    present = column if numbers.count() == column.count() else _without(column, MISSING_NUMBERS)
    if numbers.count() and numbers.count() == present.count():
        return numbers
    if present.count() and present.str.contains(DATE_SHAPE).sum() >= MOSTLY * present.count():
        return _dates(present, options.date_format)
    if max(found.counts.values()) >= max(1, MOSTLY * present.count()):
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

"""Reads columns of text as numbers, dates or categories, and refuses to guess. Files and frames both come here."""

from dataclasses import dataclass, field, replace

import polars as pl

from overtune_runner.core.errors import OvertuneError, option
from overtune_runner.data.dates import DATE_SHAPE, read_dates
from overtune_runner.data.raw_table import RawTable, trimmed
from overtune_runner.study.table_options import ReadOptions

MISSING = ["", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"]
# These are missing among numbers, and may be a category among words.
MISSING_NUMBERS = ["none", "-", "--", "–", "—", ".", "#div/0!", "#value!", "#num!"]  # noqa: RUF001
# A column with this share of numbers is numeric with mistakes in it, not categorical.
MOSTLY = 0.8


@dataclass(frozen=True)
class Spelling:
    """The formats that a table's cells were written in. A model keeps them to resolve ambiguity in later files."""

    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_formats: dict[str, str] = field(default_factory=dict)
    last_year: int | None = None


@dataclass(frozen=True)
class _Numbers:
    """How a column reads under each decimal mark. Only the likelier reading is kept, to save memory."""

    cells: int
    counts: dict[str, int]
    likelier: str
    values: pl.Series
    # The first row that reads as a different number under the other decimal mark.
    doubt: int | None

    @classmethod
    def of(cls, column: pl.Series) -> _Numbers:
        by = _readings(column)
        counts, differing = {mark: reading.count() for mark, reading in by.items()}, (by["."] != by[","]).arg_true()
        likelier = max(counts, key=counts.__getitem__)
        return cls(column.count(), counts, likelier, by[likelier], differing[0] if len(differing) else None)


def typed_columns(
    raw: RawTable, options: ReadOptions, notes: list[str], earlier: Spelling | None = None
) -> tuple[pl.DataFrame, Spelling]:
    """Type the text columns, and return them with the formats that were found.

    `earlier` holds the formats of the table that a model was trained on.
    """
    earlier = earlier or Spelling()
    if not raw.separator:
        raw = replace(raw, frame=pl.DataFrame([trimmed(c) if c.dtype == pl.String else c for c in raw.frame]))
    texts = [column for column in raw.frame if column.dtype == pl.String and column.name not in options.categorical]
    found = {column.name: _Numbers.of(_without(column, MISSING)) for column in texts}
    decimal = options.decimal or _decimal_mark(raw, found, earlier)
    spelling = Spelling(raw.separator, raw.encoding, decimal, {}, options.last_year or earlier.last_year)

    def typed(column: pl.Series) -> pl.Series:
        if (numbers := found.pop(name := column.name, None)) is None:
            return _without(column, MISSING) if column.dtype == pl.String else column
        if name not in options.numeric and _is_zero_padded(column, numbers):
            notes.append(f"read {name} as categories: its digits have leading zeros")
            return _without(column, MISSING)
        if (decimal or ".") == numbers.likelier and 0 < numbers.counts[numbers.likelier] == numbers.cells:
            return numbers.values
        column = _without(column, MISSING)
        values, present = _readings(column)[decimal or "."], _without(column, MISSING_NUMBERS)
        if values.count() == present.count() and (values.count() or name in options.numeric):
            return values
        preferred, n_dates = earlier.date_formats.get(name), present.str.contains(DATE_SHAPE).sum()
        if present.count() and name not in options.numeric and (preferred or n_dates >= MOSTLY * present.count()):
            dates, spelling.date_formats[name] = read_dates(
                raw, present, options.date_format, preferred, spelling.last_year
            )
            return dates
        if name in options.numeric or max(numbers.counts.values()) >= max(1, MOSTLY * present.count()):
            row = (values.is_null() & present.is_not_null()).arg_true()[0]
            remedy = "" if name in options.numeric else f", or list the column under {option('categorical')}"
            raise OvertuneError(
                f"column {name!r} holds numbers, but {raw.place(row)} has {column[row]!r:.80}. Correct it{remedy}."
            )
        if values.count():
            notes.append(f"read {name} as categories: it mixes numbers and text")
        return column.str.to_lowercase() if column.str.contains("(?i)^(true|false)$").all() else column

    return pl.DataFrame([typed(column) for column in raw.frame]), spelling


def _without(column: pl.Series, spellings: list[str]) -> pl.Series:
    spelt = column.str.contains(f"(?i)^({'|'.join(map(pl.escape_regex, spellings))})$")
    return column.set(spelt.fill_null(False), None) if spelt.any() else column


def _is_zero_padded(column: pl.Series, numbers: _Numbers) -> bool:
    """Return whether the column holds codes with leading zeros, like 02134, rather than quantities."""
    return bool(column.str.contains(r"^0\d+$").any()) and column.str.contains(r"^\d+$").sum() >= MOSTLY * numbers.cells


def _readings(column: pl.Series) -> dict[str, pl.Series]:
    """Return the column's numbers under each decimal mark, with null where a cell is not a number."""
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


def _decimal_mark(raw: RawTable, found: dict[str, _Numbers], earlier: Spelling) -> str | None:
    """Return the decimal mark that the table's numbers imply, falling back on context if they are ambiguous.

    A cell such as 1,5 implies a decimal comma, but 1,500 does not.
    """
    proof = {
        mark: sum(max(0, column.counts[mark] - column.counts[other]) for column in found.values())
        for mark, other in ((".", ","), (",", "."))
    }
    if proof["."] != proof[","]:
        return max(proof, key=proof.__getitem__)
    if (doubt := next(((name, one.doubt) for name, one in found.items() if one.doubt is not None), None)) is None:
        return None
    if earlier.decimal and earlier.separator == raw.separator:
        return earlier.decimal
    # Where commas separate cells, decimal commas are seldom in use.
    if raw.separator in (",", None) and earlier.decimal != ",":
        return "."
    name, row = doubt
    one, other = (reading[0] for reading in _readings(raw.frame[name][row : row + 1]).values())
    raise OvertuneError(
        f"column {name!r}, {raw.place(row)}, could be {one:g} or {other:g}. "
        f"Add {option('decimal', repr('.'))} or {option('decimal', repr(','))}."
    )

"""A table as it was read, which can still name each row's place in the source file."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from overtune_runner.core.errors import OvertuneError
from overtune_runner.data.columns import normalize_name

MAX_PLACES_NAMED = 5


@dataclass(frozen=True)
class RawTable:
    # The frame's text columns are not yet typed.
    frame: pl.DataFrame
    # These two are None where the format states its columns' types.
    separator: str | None = None
    encoding: str | None = None
    notes: tuple[str, ...] = ()
    # This maps ascending row positions to their places in the file, such as "line 7".
    locate: Callable[[list[int]], list[str]] = lambda rows: [f"row {row + 1}" for row in rows]

    def place(self, row: int) -> str:
        return self.locate([row])[0]

    def without(self, unwanted: pl.Series, kind: str) -> RawTable:
        """Drop the `unwanted` rows and note which they were. `kind` describes them, as in "with no target"."""
        if not len(gone := unwanted.arg_true()):
            return self
        places = ", ".join(self.locate(gone[:MAX_PLACES_NAMED].to_list())) + ", ..." * (len(gone) > MAX_PLACES_NAMED)
        note, kept, locate = (
            f"dropped {len(gone):,} row{'s' * (len(gone) > 1)} {kind} ({places})",
            ~unwanted,
            self.locate,
        )
        return replace(
            self,
            frame=pl.DataFrame([column.filter(kept) for column in self.frame]),
            notes=(*self.notes, note),
            locate=lambda rows: locate(kept.arg_true()[rows].to_list()),
        )

    def without_empty_rows(self) -> RawTable:
        if not (self.separator and self.frame.width):
            return self
        return self.without(self.frame.select(pl.all_horizontal(pl.all() == "")).to_series(), "of empty cells")


def trimmed(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    if not cells.str.contains(r'["\r[:^ascii:]]').any():
        return cells
    # A space before an opening quote leaves the quotes in the cell, and macOS may save an accent apart from its letter.
    cells = cells.str.strip_prefix("\ufeff").str.replace('^"([^"]*)"$', "$1")
    return cells.str.replace_all("\r\n?", "\n").str.normalize("NFC")


def names_target(row: Sequence[str], target: str) -> bool:
    return normalize_name(target) in map(normalize_name, row) and sum(map(bool, row)) > 1


def header_position(rows: Sequence[Sequence[str]], target: str) -> int:
    """Return the position of the header: the first row of the usual width that names the target.

    Rows above it are a title.
    """
    if not (counts := [sum(map(bool, row)) for row in rows]) or not any(counts):
        raise OvertuneError("the file is empty.")
    usual = Counter(filter(None, counts)).most_common(1)[0][0]
    # A table may start with an unnamed index column.
    full = [position for position, count in enumerate(counts) if count >= max(usual - 1, min(usual, 2))]
    return next((position for position in full if names_target(rows[position], target)), full[0])


def with_header(raw: RawTable, header: Sequence[str], n_title_rows: int) -> RawTable:
    """Name the columns of a table of text cells, and drop the rows that repeat the header."""
    if n_title_rows:
        raw = replace(raw, notes=(*raw.notes, f"skipped {n_title_rows} title row{'s' * (n_title_rows > 1)}"))
    is_header = pl.repeat(True, len(raw.frame), eager=True)
    for title, cells in sorted(zip(header, raw.frame, strict=True), key=lambda pair: not pair[0]):
        is_header = is_header & (cells.str.to_lowercase() == title.lower()) if is_header.any() else is_header
    if len(header) > 1:
        raw = raw.without(is_header, "repeating the header")
    named = [(title, cells) for title, cells in zip(header, raw.frame, strict=True) if title or (cells != "").any()]
    titles = [title for title, _ in named]
    is_numbered = titles in ([str(n + first) for n in range(len(titles))] for first in (0, 1))
    if len(named) > 1 and not is_numbered and all(_is_like(title, cells) for title, cells in named):
        raise OvertuneError(
            f"it seems to have no header, as its first row looks like data: {', '.join(titles):.80}. "
            "Add a row of column names above it."
        )
    columns = [cells.alias(title) if title else cells for title, cells in named]
    for title, uses in Counter(column.name for column in columns).items():
        if uses > 1:
            raise OvertuneError(f"{uses} columns are named {title!r}. Rename one.")
    return replace(raw, frame=pl.DataFrame(columns))


def _is_like(title: str, cells: pl.Series) -> bool:
    is_number = pl.concat([pl.Series([title]), cells.head(20)]).str.contains(r"^[-+]?[\d.,]+(e[-+]?\d+)?$")
    return bool(is_number[0] and is_number[1:].any()) or title in cells

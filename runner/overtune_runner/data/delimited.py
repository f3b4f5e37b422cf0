"""Finds the table in a delimited text file."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from unicodedata import normalize

import polars as pl
import pyarrow as pa
import pyarrow.csv

from overtune_runner.data.class_count import ClassCount
from overtune_runner.data.columns import column_named, folded
from overtune_runner.data.text import Text
from overtune_runner.errors import OvertuneError

SEPARATORS = ",;\t|"
SAMPLED_CHARACTERS = 2_000_000
SAMPLED_ROWS = 200
# No row may be longer than a block. Up to 32 blocks are read ahead.
BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN = 8 << 20, 4096


def read_cells(text: Text, separator: str | None, target: str, classes: ClassCount) -> tuple[pl.DataFrame, str]:
    """The table's cells as trimmed text, and the separator."""
    with text.opened() as characters:
        head = characters.read(SAMPLED_CHARACTERS)
    is_long, head = len(head) == SAMPLED_CHARACTERS, normalize("NFC", head)
    separator = separator or max(SEPARATORS, key=lambda candidate: _evenness(_records(head, candidate), target))
    records = _records(head, separator)
    if not records:
        raise OvertuneError("the file is empty.")
    header_end, header = _header(records, target)
    text.check_lines(len(header))
    names = [f"column {position + 1}" for position in range(len(header))]
    if is_long and classes.wants_more and (title := column_named(header, target)):
        column = _blocks(text, separator, header_end, names, [names[header.index(title)]])
        classes.add_all((_trimmed(block.to_series()).alias(title) for block in column), separator)
    # Arrow refuses a file that ends with its header.
    has_rows = is_long or head.rstrip().count("\n") >= header_end
    blocks = list(_blocks(text, separator, header_end, names, names)) if has_rows else []
    frame = pl.concat([pl.DataFrame(schema=dict.fromkeys(names, pl.String)), *blocks])
    del blocks
    # Column by column, so that the cells are never held twice.
    frame = pl.DataFrame([_trimmed(frame.drop_in_place(name)) for name in names])
    if not (filled := frame.select(pl.any_horizontal(pl.all() != "")).to_series()).all():
        frame = pl.DataFrame([frame.drop_in_place(name).filter(filled) for name in names])
    titled = [(title or name, frame[name]) for title, name in zip(header, names, strict=True)
              if title or (frame[name] != "").any()]  # fmt: skip
    for title, uses in Counter(title for title, _ in titled).items():
        if uses > 1:
            raise OvertuneError(f"{uses} columns are named {title!r}. Rename one.")
    return pl.DataFrame(dict(titled)), separator


def _blocks(text: Text, separator: str, header_end: int, names: list[str], wanted: list[str]) -> Iterator[pl.DataFrame]:
    ragged: list[str] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f'{separator}" \t\x1a'):
            ragged.append(
                f"the header has {len(names)} cells, but this row has {row.actual_columns}: {row.text!r:.80}."
            )
        return "error" if ragged else "skip"

    try:
        yield from map(
            pl.DataFrame,
            pyarrow.csv.open_csv(
                text.undecoded(),
                pyarrow.csv.ReadOptions(
                    column_names=names,
                    skip_rows=header_end,
                    encoding=text.encoding,
                    use_threads=False,
                    block_size=max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * len(names)),
                ),
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=wanted),
            ),
        )
    except pa.ArrowInvalid as error:
        too_long = "a row is over the limit of 8 MB, or a quote is never closed." if "straddl" in str(error) else None
        raise OvertuneError(ragged[0] if ragged else too_long or str(error)) from None


def _trimmed(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    if not cells.str.contains(r'["\r[:^ascii:]]').any():
        return cells
    # A space before an opening quote leaves the quotes in the cell, and macOS may save an accent apart from its letter.
    return cells.str.replace('^"([^"]*)"$', "$1").str.replace_all("\r\n?", "\n").str.normalize("NFC")


def _records(head: str, separator: str) -> list[tuple[int, list[str]]]:
    """The first rows that hold anything, each with the line on which it ends."""
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    records: list[tuple[int, list[str]]] = []
    # The rows before a cell that is too long for this reader are sample enough.
    with suppress(csv.Error):
        records.extend(islice((row for row in rows if any(row[1])), SAMPLED_ROWS))
    return records


def _names_target(row: list[str], target: str) -> bool:
    return folded(target) in map(folded, row) and sum(map(bool, row)) > 1


def _evenness(records: list[tuple[int, list[str]]], target: str) -> tuple[bool, int, int]:
    """Ranks a separator: it reveals the target's name, and gives many rows of one width."""
    widths = Counter(len(row) for _, row in records if len(row) > 1)
    width, rows = widths.most_common(1)[0] if widths else (0, 0)
    return any(_names_target(row, target) for _, row in records), rows, width


def _header(records: list[tuple[int, list[str]]], target: str) -> tuple[int, list[str]]:
    """The first row of the usual width that names the target. Rows above it are a title."""
    filled = Counter(sum(map(bool, row)) for _, row in records).most_common(1)[0][0]
    # A table may start with an unnamed index column.
    full = [record for record in records if sum(map(bool, record[1])) >= max(filled - 1, min(filled, 2))]
    return next((record for record in full if _names_target(record[1], target)), full[0])

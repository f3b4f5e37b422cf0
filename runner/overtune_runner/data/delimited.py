"""Finds the table in a delimited text file."""

import csv
import io
from collections import Counter
from itertools import islice

import polars as pl
import pyarrow as pa
import pyarrow.csv

from overtune_runner.data.limits import check_shape
from overtune_runner.errors import OvertuneError

SEPARATORS = ",;\t|"
SAMPLED_CHARACTERS = 2_000_000
SAMPLED_ROWS = 200


def read_cells(text: str, separator: str | None, target: str) -> tuple[pl.DataFrame, str]:
    """The table's cells as trimmed text, and the separator."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    head = text[:SAMPLED_CHARACTERS]
    separator = separator or max(SEPARATORS, key=lambda candidate: _evenness(_records(head, candidate), target))
    records = _records(head, separator)
    if not records:
        raise OvertuneError("the file is empty.")
    header_end, header = _header(records, target)
    check_shape(text.count("\n"), len(header))
    names = [f"column {position + 1}" for position in range(len(header))]
    ragged: list[str] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f'{separator}" \t\x1a'):
            ragged.append(
                f"the header has {len(header)} cells, but this row has {row.actual_columns}: {row.text!r:.80}."
            )
        return "error" if ragged else "skip"

    body = text.split("\n", header_end)[header_end:] or [""]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(body[0].encode() + b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 26),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        raise OvertuneError(ragged[0] if ragged else str(error)) from None
    frame = pl.DataFrame(cells).select(pl.all().str.strip_chars())
    # A space before an opening quote leaves the quotes in the cell.
    quoted = [column.name for column in frame if column.str.starts_with('"').any()]
    frame = frame.with_columns(pl.col(quoted).str.replace('^"([^"]*)"$', "$1"))
    frame = frame.filter(pl.any_horizontal(pl.all() != ""))
    titled = [(title or name, frame[name]) for title, name in zip(header, names, strict=True)
              if title or (frame[name] != "").any()]  # fmt: skip
    for title, uses in Counter(title for title, _ in titled).items():
        if uses > 1:
            raise OvertuneError(f"{uses} columns are named {title!r}. Rename one.")
    return pl.DataFrame(dict(titled)), separator


def _records(head: str, separator: str) -> list[tuple[int, list[str]]]:
    """The first rows that hold anything, each with the line on which it ends."""
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    try:
        return list(islice((row for row in rows if any(row[1])), SAMPLED_ROWS))
    except csv.Error:
        return []


def _names_target(row: list[str], target: str) -> bool:
    return target.casefold() in map(str.casefold, row) and sum(map(bool, row)) > 1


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

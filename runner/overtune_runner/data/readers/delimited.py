"""Finds the table in a delimited text file. Every row is read, or the file is refused with the line at fault."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Literal
from unicodedata import normalize

import polars as pl
import pyarrow as pa
import pyarrow.csv

from overtune_runner.core.errors import OvertuneError, option
from overtune_runner.data.class_count import ClassCount
from overtune_runner.data.columns import column_named
from overtune_runner.data.raw_table import RawTable, header_position, names_target, trimmed, with_header
from overtune_runner.data.readers.text import Text
from overtune_runner.study.table_options import ReadOptions

SEPARATORS = ",;\t|"
SAMPLED_CHARACTERS = 2_000_000
SAMPLED_ROWS = 200
# No row may be longer than a block. Up to 32 blocks are read ahead.
BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN = 8 << 20, 4096
QUOTED = r'"(?:[^"]|"")*+"'


def read_cells(
    text: Text, options: ReadOptions, target: str, classes: ClassCount, wanted: Callable[[str], bool] | None = None
) -> RawTable:
    with text.opened() as characters:
        head = characters.read(SAMPLED_CHARACTERS)
    is_long, head = len(head) == SAMPLED_CHARACTERS, normalize("NFC", head)
    sampled = {mark: _first_rows(head, mark, options.quotes) for mark in options.separator or SEPARATORS}
    separator = max(sampled, key=lambda mark: _evenness(list(sampled[mark].values()), target))
    ends, rows = list(sampled[separator]), list(sampled[separator].values())
    header = rows[position := header_position(rows, target)]
    file = DelimitedFile(text, separator, options.quotes, ends[position], len(header))
    text.check_lines(len(header))
    # A stray quote in or above the header would hide the rows after it.
    for line, _ in file.records():
        if line >= file.header_end:
            break
    if is_long and classes.wants_more and (title := column_named(header, target)):
        blocks = file.blocks([header.index(title)])
        classes.add_all((trimmed(pl.Series(title, block[0])) for block in blocks), separator)
    # Arrow refuses a file that ends with its header.
    kept = [place for place, title in enumerate(header) if wanted and wanted(title)] or list(range(len(header)))
    cells = file.cells(kept, has_rows=is_long or head.rstrip().count("\n") >= file.header_end)
    return with_header(
        RawTable(cells, separator, text.encoding, text.notes, file.locate), [header[place] for place in kept], position
    )


@dataclass(frozen=True)
class DelimitedFile:
    """A delimited file that Arrow parses.

    Its lines are scanned only to check cells that span several lines, and to find a row's line number.
    """

    text: Text
    separator: str
    quotes: bool | None
    header_end: int
    width: int

    def cells(self, kept: list[int], has_rows: bool) -> pl.DataFrame:
        names = list(map(self._names.__getitem__, kept))
        parts, spans_lines = [pl.DataFrame(schema=dict.fromkeys(names, pl.String))], False
        # A stray quote can swallow rows in any column, so all are parsed.
        for block in self.blocks(list(range(self.width))) if has_rows else []:
            texts = (column.buffers()[2].to_pybytes() for column in block.columns)
            spans_lines = spans_lines or any(b"\n" in text or b"\r" in text for text in texts)
            parts.append(pl.DataFrame(block.select(names)))
        if spans_lines:
            deque(self.records(), maxlen=0)
        frame = pl.concat(parts)
        parts.clear()
        # Columns are trimmed one at a time, so that the cells are never held twice.
        return pl.DataFrame([trimmed(frame.drop_in_place(name)) for name in names])

    def blocks(self, positions: list[int]) -> Iterator[pa.RecordBatch]:
        names, block_size = self._names, max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * self.width)
        reading = {"column_names": names, "skip_rows": self.header_end, "encoding": self.text.encoding}
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            quote_char=self.quotes is not False and '"',
            newlines_in_values=True,
            ignore_empty_lines=self.width > 1,
            invalid_row_handler=lambda row: "skip" if self._is_blank(row.text) else "error",
        )
        types = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), include_columns=[names[position] for position in positions]
        )
        try:
            options = pyarrow.csv.ReadOptions(**reading, use_threads=False, block_size=block_size)
            yield from pyarrow.csv.open_csv(self.text.undecoded(), options, parsing, types)
        except pa.ArrowInvalid as error:
            for line, record in self._rows():
                if len(record.encode()) > block_size:
                    raise OvertuneError(f"the row at line {line} is over the limit of 8 MB.") from None
                if (width := self._width_of(record)) != self.width:
                    reason = f"the header has {self.width} cells, but line {line} has {width}: {record!r:.80}."
                    raise OvertuneError(reason) from None
            raise OvertuneError(f"it is not a table of delimited text: {error}") from None

    def locate(self, rows: list[int]) -> list[str]:
        lines = enumerate(islice(self._rows(), rows[-1] + 1))
        return [f"line {line}" for row, (line, _) in lines if row in rows]

    def records(self) -> Iterator[tuple[int, str]]:
        """Yield each row's first line number and text. Refuse a quote that joins lines which should stay apart."""
        mark = re.escape(self.separator)
        is_closed = re.compile(rf'(?:(?:{QUOTED}|(?!"))[^{mark}]*+{mark}?)*+').fullmatch
        is_well_formed = re.compile(rf'(?:(?:{QUOTED} *|(?!")[^{mark}\n]*+)(?:{mark}|\Z))*+').fullmatch
        with self.text.opened() as file:
            lines = enumerate((line.removesuffix("\n") for line in file), 1)
            for number, first in lines:
                joined, is_open = [first], self.quotes is not False and '"' in first and not is_closed(first)
                while is_open and (following := next(lines, None)):
                    joined.append(following[1])
                    is_open = not is_closed('"' + following[1])
                record = "\n".join(joined)
                if is_open or (len(joined) > 1 and not is_well_formed(record)):
                    raise OvertuneError(
                        f"line {number} opens a quote that is not properly closed: {first!r:.80}. "
                        f"Correct it, or add {option('quotes', False)} if quotes are ordinary text in this file."
                    )
                if len(joined) > 1 and self.quotes is None and self._could_be_rows(joined):
                    raise OvertuneError(
                        f"quotes join line {number} to line {number + len(joined) - 1}, but those could be rows. "
                        f"Add {option('quotes', False)} if they are, "
                        f"or {option('quotes', True)} if a cell has line breaks."
                    )
                yield number, record

    def _could_be_rows(self, lines: list[str]) -> bool:
        """Return whether the lines look like separate rows that two stray quotes have joined into one cell."""
        separators = [self._width_of(line) - 1 for line in lines]
        return self.width - 1 in separators[1:] and sum(separators) >= 2 * (self.width - 1) > 0

    def _rows(self) -> Iterator[tuple[int, str]]:
        """Yield the rows after the header, except the blank ones that Arrow skips."""
        for line, record in self.records():
            if line > self.header_end and (self._width_of(record) == self.width or not self._is_blank(record)):
                yield line, record

    def _width_of(self, record: str) -> int:
        mark = re.escape(self.separator)
        bare = record if self.quotes is False else re.sub(rf"(?<![^{mark}]){QUOTED}", "", record)
        return bare.count(self.separator) + 1

    def _is_blank(self, record: str) -> bool:
        return not record.strip(f'{self.separator}" \t\x1a')

    @property
    def _names(self) -> list[str]:
        return [f"column {position + 1}" for position in range(self.width)]


def _first_rows(head: str, separator: str, quotes: bool | None) -> dict[int, list[str]]:
    """Return the first rows that are not empty, keyed by the line on which each ends."""
    quoting: Literal[0, 3] = csv.QUOTE_NONE if quotes is False else csv.QUOTE_MINIMAL
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True, quoting=quoting)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    found: dict[int, list[str]] = {}
    # The rows before a cell that is too long for this reader are sample enough.
    with suppress(csv.Error):
        found.update(islice((row for row in rows if any(row[1])), SAMPLED_ROWS))
    return found


def _evenness(rows: list[list[str]], target: str) -> tuple[bool, int, int]:
    """Score a separator by whether it reveals the target's name, and by how many rows get the same width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return any(names_target(row, target) for row in rows), count, width

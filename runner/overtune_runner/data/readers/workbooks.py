"""An Excel sheet's cells as text, so that its header and columns are read as a text file's are."""

import re
import zipfile
import zlib
from pathlib import Path

import fastexcel
import polars as pl

from overtune_runner.core.errors import OvertuneError, option, unknown_choice
from overtune_runner.data.columns import column_named
from overtune_runner.data.limits import check_shape, check_size
from overtune_runner.data.raw_table import RawTable, header_position, trimmed, with_header

HEADER_WITHIN_ROWS = 200
# The library allocates the whole rectangle around a sheet's cells.
MAX_RECTANGLE = 100_000_000
# The library returns a time of day or a duration as a date counted from this day.
DAY_ZERO = pl.datetime(1899, 12, 31)


def read_sheet(path: Path, wanted: str | None, a_column: str) -> RawTable:
    """Read the `wanted` sheet, or else the sheet that has `a_column`."""
    try:
        _check_extent(path)
        book = fastexcel.read_excel(path)
        if wanted is not None and not (wanted := column_named(book.sheet_names, name := wanted)):
            raise OvertuneError(unknown_choice("sheet", name, book.sheet_names))
        sheets = {title: _cells(book, title, "string") for title in ([wanted] if wanted else book.sheet_names)}
        heads = {title: cells.head(HEADER_WITHIN_ROWS).fill_null("").rows() for title, cells in sheets.items()}
        having = [title for title, rows in heads.items() if any(column_named(list(row), a_column) for row in rows)]
        if len(having) > 1:
            raise OvertuneError(
                f"the sheets {', '.join(having)} all have {a_column!r}. Add {option('sheet', having[0])}, or another."
            )
        title = having[0] if having else next(iter(sheets))
        texts, numbers = sheets[title], _cells(book, title, "float")
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, StopIteration) as error:
        raise OvertuneError(
            f"it is not a whole .xlsx workbook, or it has a password ({type(error).__name__})."
        ) from None
    has_commas = any(column.str.contains(r"\d,\d").any() for column in texts)
    cells = pl.DataFrame([_exact(*pair, has_commas) for pair in zip(texts, numbers, strict=True) if pair[0].count()])
    check_shape(*cells.shape)
    rows = (
        (cells := cells.rename(lambda name: f"column {cells.get_column_index(name) + 1}"))
        .head(HEADER_WITHIN_ROWS)
        .rows()
    )
    start = header_position(rows, a_column) + 1
    raw = RawTable(cells[start:], ",", locate=lambda rows: [f"row {start + row + 1}" for row in rows])
    return with_header(raw, rows[start - 1], sum(map(any, rows[: start - 1])))


def _cells(book: fastexcel.ExcelReader, title: str, dtype: fastexcel.DType) -> pl.DataFrame:
    return book.load_sheet(title, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _exact(texts: pl.Series, numbers: pl.Series, has_commas: bool) -> pl.Series:
    """Return a column's cells as text at full precision, since the library's text has at most nine decimals."""
    if (is_rounded := (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)).any():
        texts = numbers.cast(pl.String).zip_with(is_rounded, texts).alias(texts.name)
    if (is_time := texts.str.contains(r"^(1899-12-31|1900-01-\d\d) ").fill_null(False)).any():
        elapsed = texts.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False) - DAY_ZERO
        days = pl.select(elapsed.dt.total_milliseconds() / 86_400_000).to_series()
        texts = days.cast(pl.String).zip_with(is_time, texts).alias(texts.name)
    # Beside decimal commas, a fourth decimal keeps 1.234 from looking like a thousand.
    return trimmed((texts.str.replace(r"^(-?\d+\.\d{3})$", "${1}0") if has_commas else texts).fill_null(""))


def _check_extent(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_size(sum(entry.file_size for entry in archive.infolist()))
        for xml in (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/sheet")):
            columns = set(re.findall(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>', xml))
            last = re.match(rb'<c r="[A-Z]+(\d+)', xml[(end := xml.rfind(b'<c r="', 0, xml.rfind(b"</c>"))) : end + 20])
            widest = max(columns, key=lambda letters: (len(letters), letters), default=b"A")
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(widest)))
            if last and width * int(last[1]) > MAX_RECTANGLE:
                raise OvertuneError(
                    f"a sheet reaches column {widest.decode()} and row {int(last[1]):,}, which is over the limit of "
                    f"{MAX_RECTANGLE:,} cells. Remove any cells far from the table, or save it as CSV."
                )

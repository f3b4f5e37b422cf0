"""Reads a user's CSV, Excel, Parquet or ARFF file."""

from collections.abc import Callable
from pathlib import Path

from overtune_runner.core.errors import OvertuneError, unknown_choice
from overtune_runner.data.class_count import ClassCount
from overtune_runner.data.columns import column_named
from overtune_runner.data.limits import check_size
from overtune_runner.data.raw_table import RawTable
from overtune_runner.data.readers.delimited import read_cells
from overtune_runner.data.readers.text import Text
from overtune_runner.data.readers.typed_files import read_arff, read_parquet
from overtune_runner.data.readers.workbooks import read_sheet
from overtune_runner.study.table_options import ReadOptions

SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".data", ".xlsx", ".parquet", ".pq", ".arff")


def read_raw(
    path: Path,
    options: ReadOptions,
    a_column: str,
    classes: ClassCount | None = None,
    code_page: str | None = None,
    wanted: Callable[[str], bool] | None = None,
) -> RawTable:
    """Read the table whose header names `a_column`. `code_page` is the encoding to use if the text is not Unicode.

    To save memory, the columns whose names are not `wanted` may be left out.
    """
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise OvertuneError(unknown_choice("file type", suffix, SUFFIXES))
    try:
        with path.open("rb"):
            check_size(path.stat().st_size)
    except OSError as error:
        raise OvertuneError(f"cannot read it: {error.strerror}.") from None
    classes = classes or ClassCount()
    if suffix in (".parquet", ".pq"):
        return RawTable(read_parquet(path, a_column, classes, wanted))
    if suffix == ".xlsx":
        raw = read_sheet(path, options.sheet, a_column)
        if name := column_named(raw.frame.columns, a_column):
            classes.add(raw.frame[name], raw.separator)
        return raw
    text = Text.of(path, options.encoding, code_page)
    if suffix == ".arff":
        return RawTable(read_arff(text, a_column, classes), None, text.encoding, text.notes)
    return read_cells(text, options, a_column, classes, wanted)

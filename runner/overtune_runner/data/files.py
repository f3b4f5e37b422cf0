"""Reads a user's CSV, Excel, Parquet or ARFF file."""

from pathlib import Path

from overtune_runner.data.class_count import ClassCount
from overtune_runner.data.columns import column_named
from overtune_runner.data.delimited import read_cells
from overtune_runner.data.limits import check_size
from overtune_runner.data.raw_table import RawTable
from overtune_runner.data.selection import Columns, select_columns
from overtune_runner.data.table import Table, make_table
from overtune_runner.data.text import Text
from overtune_runner.data.typed_files import read_arff, read_parquet
from overtune_runner.data.workbooks import read_sheet
from overtune_runner.errors import OvertuneError, unknown
from overtune_runner.naming import file_hash
from overtune_runner.study.spec import DatasetSpec, ReadOptions

SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".data", ".xlsx", ".parquet", ".pq", ".arff")


def read_file(spec: DatasetSpec) -> Table:
    assert spec.path
    if spec.sha256 and not Path(spec.path).is_file():
        raise OvertuneError("the store has no sound copy of it. Run `overtune stage` where the file is.")
    read = read_columns(spec)
    if spec.sha256 and spec.sha256 != file_hash(Path(spec.path)):
        raise OvertuneError("it changed while the study was starting. Run the command again.")
    assert read.target
    return make_table(read.frame, Path(spec.path).stem, read.target, spec.task, read.notes, read.group, read.time)


def read_columns(spec: DatasetSpec) -> Columns:
    assert spec.path and spec.target
    return select_columns(read_raw(Path(spec.path), spec, spec.target, ClassCount(spec)), spec)


def read_raw(
    path: Path, options: ReadOptions, a_column: str, classes: ClassCount | None = None, code_page: str | None = None
) -> RawTable:
    """The table whose header names `a_column`. A text file that is not Unicode is in `code_page`, if that is known."""
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise OvertuneError(unknown("file type", suffix, SUFFIXES))
    try:
        with path.open("rb"):
            check_size(path.stat().st_size)
    except OSError as error:
        raise OvertuneError(f"cannot read it: {error.strerror}.") from None
    classes = classes or ClassCount()
    if suffix in (".parquet", ".pq"):
        return RawTable(read_parquet(path, a_column, classes))
    if suffix == ".xlsx":
        raw = read_sheet(path, options.sheet, a_column)
        if name := column_named(raw.frame.columns, a_column):
            classes.add(raw.frame[name], raw.separator)
        return raw
    text = Text.of(path, options.encoding, code_page)
    if suffix == ".arff":
        return RawTable(read_arff(text, a_column, classes), None, text.encoding, text.notes)
    return read_cells(text, options, a_column, classes)

"""Reads a user's CSV, Excel, Parquet or ARFF file."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from overtune_runner.data.cell_types import typed_columns
from overtune_runner.data.class_count import ClassCount
from overtune_runner.data.columns import find_column
from overtune_runner.data.delimited import read_cells
from overtune_runner.data.limits import check_size
from overtune_runner.data.table import Table, make_table
from overtune_runner.data.text import Text
from overtune_runner.data.typed_files import read_arff, read_parquet
from overtune_runner.data.workbooks import sheet_text
from overtune_runner.errors import OvertuneError, unknown
from overtune_runner.naming import file_hash
from overtune_runner.study.spec import DatasetSpec, ReadOptions

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".data")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".parquet", ".pq", ".arff")


@dataclass(frozen=True)
class Columns:
    """A file's typed columns, with the names that the options gave spelt as the file spells them."""

    frame: pl.DataFrame
    target: str
    group: str | None
    time: str | None
    kept: tuple[str, ...]
    dropped: list[str]
    notes: list[str]


def read_file(spec: DatasetSpec) -> Table:
    assert spec.path
    if spec.sha256 and not Path(spec.path).is_file():
        raise OvertuneError("the store has no sound copy of it. Run `overtune stage` where the file is.")
    read = read_columns(spec)
    if spec.sha256 and spec.sha256 != file_hash(Path(spec.path)):
        raise OvertuneError("it changed while the study was starting. Run the command again.")
    return make_table(read.frame, Path(spec.path).stem, read.target, spec.task, read.notes, read.group, read.time)


def read_columns(spec: DatasetSpec, keep: tuple[str, ...] = ()) -> Columns:
    assert spec.path and spec.target
    frame, separator = read_raw(Path(spec.path), spec, spec.target, ClassCount(spec))
    target = find_column(frame, "target", spec.target)
    categorical, dropped, kept = (
        [find_column(frame, f"column in `{option}`", name) for name in names]
        for option, names in (("categorical", spec.categorical), ("drop", spec.drop), ("keep", keep))
    )
    group = spec.group and find_column(frame, "group", spec.group)
    time = spec.time and find_column(frame, "time", spec.time)
    if target in (*dropped, *kept, group, time):
        raise OvertuneError(f"the target, {target!r}, cannot also be dropped, kept, the group or the time.")
    # A group's name is text, however it looks.
    categorical += [group] if group else []
    # Row numbers that pandas and R write. In a sorted file they give the target away.
    dropped += [name for name in frame.columns[:1] if name in ("column 1", "Unnamed: 0") and name != target]
    dropped += [name for name in frame.columns if name == "__index_level_0__"]
    dropped = [name for name in dict.fromkeys(dropped) if name not in (group, time, *kept)]
    notes = [f"dropped columns: {', '.join(dropped)}"] if dropped else []
    frame = pl.DataFrame([column for column in frame if column.name not in dropped])
    if separator:
        frame = typed_columns(frame, spec.model_copy(update={"categorical": tuple(categorical)}), separator, notes)
    frame = pl.DataFrame([c.cast(pl.String) if c.name in categorical else c for c in frame])
    return Columns(frame, target, group, time, tuple(kept), dropped, notes)


def read_raw(
    path: Path, options: ReadOptions, a_column: str, classes: ClassCount | None = None
) -> tuple[pl.DataFrame, str | None]:
    """The table whose header names `a_column`. A text file's cells are still text, and come with its separator."""
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise OvertuneError(unknown("file type", suffix, SUFFIXES))
    try:
        with path.open("rb"):
            check_size(path.stat().st_size)
    except OSError as error:
        raise OvertuneError(f"cannot read it: {error.strerror}.") from None
    classes = classes or ClassCount()
    if suffix in (".parquet", ".pq"):
        return read_parquet(path, a_column, classes), None
    if suffix == ".xlsx":
        return read_cells(sheet_text(path, options.sheet, a_column, classes), ",", a_column, ClassCount())
    text = Text.of(path, options.encoding)
    if suffix == ".arff":
        return read_arff(text, a_column, classes), None
    return read_cells(text, options.separator, a_column, classes)

"""Reads a user's CSV, Excel, Parquet or ARFF file."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import arff
import chardet
import polars as pl

from overtune_runner.data.cell_types import typed_columns
from overtune_runner.data.delimited import read_cells
from overtune_runner.data.limits import check_shape, check_size
from overtune_runner.data.table import Table, make_table
from overtune_runner.data.workbooks import sheet_text
from overtune_runner.errors import OvertuneError, unknown
from overtune_runner.study.spec import DatasetSpec, ReadOptions

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".data")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".parquet", ".pq", ".arff")
# What Excel and Notepad write. Among every code page there is, a few accents would be matched at random.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252", "cp1251", "cp932", "gb18030"]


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
    return make_table(read.frame, Path(spec.path).stem, read.target, spec.task, read.notes, read.group, read.time)


def read_columns(spec: DatasetSpec, keep: tuple[str, ...] = ()) -> Columns:
    assert spec.path and spec.target
    frame, separator = read_raw(Path(spec.path), spec, spec.target, spec.sha256)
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
    path: Path, options: ReadOptions, a_column: str, sha256: str | None = None
) -> tuple[pl.DataFrame, str | None]:
    """The table whose header names `a_column`. A text file's cells are still text, and come with its separator."""
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise OvertuneError(unknown("file type", suffix, SUFFIXES))
    try:
        check_size(path.stat().st_size)
        if suffix in (*TEXT_SUFFIXES, ".arff"):
            _count_lines(path)
        content = path.read_bytes()
    except OSError as error:
        raise OvertuneError(f"cannot read it: {error.strerror}.") from None
    if sha256 and sha256 != hashlib.sha256(content).hexdigest():
        raise OvertuneError("it changed while the study was starting. Run the command again.")
    if suffix in (".parquet", ".pq"):
        return read_parquet(content), None
    if suffix == ".xlsx":
        return read_cells(sheet_text(content, options.sheet, a_column), ",", a_column)
    text = as_text(content, options.encoding)
    del content
    return (_read_arff(text), None) if suffix == ".arff" else read_cells(text, options.separator, a_column)


def read_parquet(content: bytes) -> pl.DataFrame:
    try:
        # From the footer: a small file can hold billions of equal cells.
        footer = pl.scan_parquet(content)
        check_shape(footer.select(pl.len()).collect().item(), len(footer.collect_schema()))
        return pl.read_parquet(content)
    except pl.exceptions.PolarsError as error:
        raise OvertuneError(f"it is not a whole Parquet file: {error}") from None


def as_text(content: bytes, encoding: str | None = None) -> str:
    encoding = encoding or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)["encoding"]
    try:
        return content.decode(encoding or "utf-8")
    except (LookupError, UnicodeError) as error:
        raise OvertuneError(f"it cannot be read as text ({error}). Give the right `encoding`.") from None


def _count_lines(path: Path) -> None:
    """Refuses too many before the file is in memory."""
    lines = 0
    with path.open("rb") as file:
        while block := file.read(1 << 24):
            check_shape(rows=(lines := lines + (block.count(b"\n") or block.count(b"\r"))))


def _read_arff(text: str) -> pl.DataFrame:
    try:
        parsed = arff.loads("\n".join(text.splitlines()))
        columns = list(zip(*parsed["data"], strict=True)) or [()] * len(parsed["attributes"])
    except (arff.ArffException, ValueError) as error:
        raise OvertuneError(f"it is not valid ARFF: {error}") from None
    return pl.DataFrame(
        [
            pl.Series(name, values, pl.Float64 if kind in ("NUMERIC", "REAL", "INTEGER") else pl.String)
            for (name, kind), values in zip(parsed["attributes"], columns, strict=True)
        ]
    )


def find_column(frame: pl.DataFrame, kind: str, name: str) -> str:
    """The column of that name, in any letter case."""
    matches = [column for column in frame.columns if column.casefold() == name.strip().casefold()]
    if name not in frame.columns and len(matches) != 1:
        raise OvertuneError(unknown(kind, name, frame.columns))
    return name if name in frame.columns else matches[0]

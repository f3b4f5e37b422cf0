"""Reads a user's CSV, Parquet or ARFF file."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import arff
import charset_normalizer
import polars as pl

from overtune_runner.data.cell_types import typed_columns
from overtune_runner.data.delimited import read_cells
from overtune_runner.data.table import Table, make_table
from overtune_runner.errors import OvertuneError, unknown
from overtune_runner.study.spec import DatasetSpec

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".data")
MAX_FILE_BYTES = 4 * 10**9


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
    frame, separator = read_raw(Path(spec.path), spec.separator, spec.target, spec.sha256)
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
    path: Path, separator: str | None, a_column: str, sha256: str | None = None
) -> tuple[pl.DataFrame, str | None]:
    """The table whose header names `a_column`. A text file's cells are still text, and come with its separator."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise OvertuneError("it is over the limit of 4 GB. Save a sample.")
        content = path.read_bytes()
    except OSError as error:
        raise OvertuneError(f"cannot read it: {error.strerror}.") from None
    if sha256 and sha256 != hashlib.sha256(content).hexdigest():
        raise OvertuneError("it changed while the study was starting. Run the command again.")
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return read_parquet(content), None
    if suffix == ".arff":
        return _read_arff(as_text(content)), None
    if suffix in TEXT_SUFFIXES:
        return read_cells(as_text(content), separator, a_column)
    raise OvertuneError(unknown("file type", suffix, (*TEXT_SUFFIXES, ".parquet", ".arff")))


def read_parquet(content: bytes) -> pl.DataFrame:
    try:
        return pl.read_parquet(content)
    except pl.exceptions.PolarsError as error:
        raise OvertuneError(f"it is not a whole Parquet file: {error}") from None


def as_text(content: bytes) -> str:
    return str(charset_normalizer.from_bytes(content).best() or "")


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

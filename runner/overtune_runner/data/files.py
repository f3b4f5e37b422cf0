"""Reads a user's CSV, Parquet or ARFF file."""

import hashlib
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


def read_file(spec: DatasetSpec) -> Table:
    assert spec.path and spec.target
    path = Path(spec.path)
    if not path.is_file():
        raise OvertuneError("the store has no sound copy of it. Run `overtune stage` where the file is.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise OvertuneError("it is over the limit of 4 GB. A run uses about 100,000 rows, so save a sample.")
    content = path.read_bytes()
    if spec.sha256 not in (None, hashlib.sha256(content).hexdigest()):
        raise OvertuneError("it changed while the study was starting. Run the command again.")
    suffix, separator = path.suffix.lower(), None
    if suffix in (".parquet", ".pq"):
        frame = read_parquet(content)
    elif suffix == ".arff":
        frame = _read_arff(as_text(content))
    elif suffix in TEXT_SUFFIXES:
        frame, separator = read_cells(as_text(content), spec.separator, spec.target)
    else:
        raise OvertuneError(unknown("file type", suffix, (*TEXT_SUFFIXES, ".parquet", ".arff")))
    target = _column(frame, "target", spec.target)
    categorical = tuple(_column(frame, "column in `categorical`", name) for name in spec.categorical)
    dropped = [_column(frame, "column in `drop`", name) for name in spec.drop]
    if target in dropped:
        raise OvertuneError(f"`drop` lists the target, {target!r}.")
    # Row numbers that pandas and R write. In a sorted file they give the target away.
    dropped += [name for name in frame.columns[:1] if name in ("column 1", "Unnamed: 0") and name != target]
    dropped += [name for name in frame.columns if name == "__index_level_0__"]
    notes = [f"dropped columns: {', '.join(dict.fromkeys(dropped))}"] if dropped else []
    frame = pl.DataFrame([column for column in frame if column.name not in dropped])
    if separator:
        frame = typed_columns(frame, spec.model_copy(update={"categorical": categorical}), separator, notes)
    frame = pl.DataFrame([c.cast(pl.String) if c.name in categorical else c for c in frame])
    return make_table(frame, path.stem, target, spec.task, notes)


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


def _column(frame: pl.DataFrame, kind: str, name: str) -> str:
    """The column of that name, in any letter case."""
    matches = [column for column in frame.columns if column.casefold() == name.strip().casefold()]
    if name not in frame.columns and len(matches) != 1:
        raise OvertuneError(unknown(kind, name, frame.columns))
    return name if name in frame.columns else matches[0]

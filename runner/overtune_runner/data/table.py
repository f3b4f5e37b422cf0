"""A whole dataset in the form that the store keeps."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from overtune_runner.core.dataset import TESTS, TRAINS, DatasetInfo, Rows, Sample
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.splitting import Fold, Structure, strata_of
from overtune_runner.data.columns import as_enum, levels_of, split_column, typed_column, values_of
from overtune_runner.data.labels import split_target
from overtune_runner.resampling.base import ResamplingSpec
from overtune_runner.resampling.splitter import Split, Splitter, Turn, make_split, outer_fold
from overtune_runner.storage import parquet


@dataclass(frozen=True)
class Table:
    info: DatasetInfo
    # Every column is Float64 or Enum, including the target.
    frame: pl.DataFrame

    def structure(self, stratify: bool) -> Structure:
        info = self.info
        strata = strata_of(values_of(self.frame[info.target]), len(info.classes)) if stratify else None
        return Structure(strata, *(values_of(self.frame[name]) if name else None for name in (info.group, info.time)))

    def split(self, spec: ResamplingSpec, run_seed: int, turn: Turn | None = None) -> Split:
        if not self.info.n_rows:
            return Split(np.arange(0), np.arange(0), Splitter(spec, Structure(), 0, 0.0, run_seed))
        structure, turn, outer = self.structure(spec.stratify), turn or Turn(), None
        if spec.outer_folds:
            outer = outer_fold(self.info.n_rows, spec.outer_folds, structure, turn)
        elif self.info.splits:
            if spec.reserve:
                raise OvertuneError("a task has its own test rows, so `reserve` does not apply.")
            outer = _task_split(self.frame[self.info.splits], turn.repetition)
        return make_split(self.info.n_rows, spec, run_seed, structure, outer)

    def sample(self, split: Split) -> Sample:
        frame = self.frame[np.concatenate([split.pool, split.test])]
        rows = Rows(
            np.empty((len(frame), len(self.info.numeric))),
            np.empty((len(frame), len(self.info.categorical)), dtype=np.int32),
            values_of(frame[self.info.target]),
        )
        for position, name in enumerate(self.info.numeric):
            rows.numbers[:, position] = values_of(frame[name])
        levels = []
        for position, name in enumerate(self.info.categorical):
            # Only the levels in these rows travel to the worker.
            column = as_enum(frame[name])
            rows.codes[:, position] = values_of(column)
            levels.append(levels_of(column))
        positions = np.arange(len(rows))
        return Sample(self.info, levels, *map(rows.take, np.split(positions, [len(split.pool)])))

    def to_parquet(self) -> bytes:
        header = {"info": asdict(self.info)}
        return parquet.encode(self.frame.to_arrow(compat_level=pl.CompatLevel.oldest()), header)

    @classmethod
    def from_parquet(cls, content: bytes, name: str) -> Table:
        info = read_info(content, name)
        # Columns are decoded one at a time, so that a table of millions of rows is never held as text.
        columns = []
        for column in [
            *info.numeric,
            *info.categorical,
            info.target,
            *filter(None, (info.group, info.time, info.splits)),
        ]:
            series = pl.Series(column, parquet.decode(content, name, [column])[0][0])
            columns.append(series if series.dtype.is_float() else as_enum(series))
        frame = pl.DataFrame(columns)
        if _content_hash(frame) != info.content_hash:
            raise parquet.CorruptFileError(f"{name} does not match its content hash.")
        return cls(info, frame)


def _task_split(splits: pl.Series, repetition: int) -> Fold:
    """Return a repetition's split, with the test rows as `val`. After the last split, they start again."""
    roles = np.array([cell[(repetition - 1) % len(cell)] for cell in levels_of(splits)])[values_of(splits)]
    return Fold(np.flatnonzero(roles == TRAINS), np.flatnonzero(roles == TESTS))


def without_rows(name: str, content_hash: str) -> Table:
    """Return an empty table that stands for a benchmark problem, whose function computes the losses."""
    return Table(
        DatasetInfo(name, "benchmark", "loss", 0, [], [], [], content_hash, []),
        pl.DataFrame(schema={"loss": pl.Float64}),
    )


def read_info(content: bytes, name: str) -> DatasetInfo:
    return DatasetInfo(**parquet.decode(content, name, [])[1]["info"])


def make_table(
    frame: pl.DataFrame,
    name: str,
    target: str,
    task: str | None,
    notes: list[str],
    group: str | None = None,
    time: str | None = None,
    splits: str | None = None,
) -> Table:
    """Check a frame of typed columns and build its table. `task` is "regression", a kind of classification, or None."""
    notes = list(notes)
    frame, labels, kind = split_target(pl.DataFrame([typed_column(col, notes) for col in frame]), target, task, notes)
    splitting = [split_column(frame, name, name == time) for name in (group, time, splits) if name]
    features = [column for column in frame if column.name not in (group, time, splits)]
    if not features:
        raise OvertuneError(f"it has no column to predict {target!r} from.")
    numeric = [column for column in features if column.dtype.is_float()]
    categorical = [as_enum(column) for column in features if not column.dtype.is_float()]
    frame = pl.DataFrame([*numeric, *categorical, labels, *splitting])
    info = DatasetInfo(
        name=name,
        task=kind,
        target=target,
        n_rows=len(frame),
        numeric=[column.name for column in numeric],
        categorical=[column.name for column in categorical],
        classes=[] if kind == "regression" else levels_of(labels),
        content_hash="",
        notes=notes,
        group=group,
        time=time,
        splits=splits,
    )
    return Table(replace(info, content_hash=_content_hash(frame)), frame)


def _content_hash(frame: pl.DataFrame) -> str:
    """Hash the values alone, so that every file format and library version gives the same hash."""
    sha = hashlib.sha256()
    for column in frame:
        sha.update(json.dumps([] if column.dtype.is_float() else levels_of(column)).encode())
        sha.update(values_of(column).data)
    return sha.hexdigest()

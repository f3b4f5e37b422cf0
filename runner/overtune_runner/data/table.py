"""A whole dataset: checked, typed, and in the form that the store keeps."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from overtune_runner import parquet
from overtune_runner.aliases import Array, Task
from overtune_runner.data.dataset import DatasetInfo, Rows, Sample
from overtune_runner.data.limits import MAX_CLASSES, MIN_ROWS, check_shape
from overtune_runner.errors import OvertuneError, unknown
from overtune_runner.resampling import Split, Splitter, make_split
from overtune_runner.splitting import Structure, strata_of
from overtune_runner.study.spec import ResamplingSpec

# A numeric target with up to this many whole values may be classes or a quantity.
AMBIGUOUS_TARGET_VALUES = 20


@dataclass(frozen=True)
class Table:
    info: DatasetInfo
    # Float64 and Enum columns, the target among them.
    frame: pl.DataFrame

    def structure(self, stratify: bool) -> Structure:
        info = self.info
        strata = strata_of(_values(self.frame[info.target]), len(info.classes)) if stratify else None
        return Structure(strata, *(_values(self.frame[name]) if name else None for name in (info.group, info.time)))

    def split(self, spec: ResamplingSpec, run_seed: int) -> Split:
        if not self.info.n_rows:
            return Split(np.arange(0), np.arange(0), Splitter(spec, Structure(), 0, 0.0, run_seed))
        return make_split(self.info.n_rows, spec, run_seed, self.structure(spec.stratify))

    def sample(self, split: Split) -> Sample:
        frame = self.frame[np.concatenate([split.pool, split.test])]
        rows = Rows(
            np.empty((len(frame), len(self.info.numeric))),
            np.empty((len(frame), len(self.info.categorical)), dtype=np.int32),
            _values(frame[self.info.target]),
        )
        for position, name in enumerate(self.info.numeric):
            rows.numbers[:, position] = _values(frame[name])
        levels = []
        for position, name in enumerate(self.info.categorical):
            # Only the levels in these rows travel to the worker.
            column = _as_enum(frame[name])
            rows.codes[:, position] = _values(column)
            levels.append(_levels(column))
        positions = np.arange(len(rows))
        return Sample(self.info, levels, *map(rows.take, np.split(positions, [len(split.pool)])))

    def to_parquet(self) -> bytes:
        header = {"info": asdict(self.info)}
        return parquet.encode(self.frame.to_arrow(compat_level=pl.CompatLevel.oldest()), header)

    @classmethod
    def from_parquet(cls, content: bytes, name: str) -> "Table":
        info = read_info(content, name)
        # Column by column, so that a table of millions of rows is never held as text.
        columns = []
        for column in [*info.numeric, *info.categorical, info.target, *filter(None, (info.group, info.time))]:
            series = pl.Series(column, parquet.decode(content, name, [column])[0][0])
            columns.append(series if series.dtype.is_float() else _as_enum(series))
        frame = pl.DataFrame(columns)
        if _content_hash(frame) != info.content_hash:
            raise parquet.CorruptFileError(f"{name} does not match its content hash.")
        return cls(info, frame)


def without_rows(name: str, content_hash: str) -> Table:
    """Stands for a user's problem, whose function gives the losses."""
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
) -> Table:
    """Checks a frame of typed columns. `task` is "regression", a kind of classification, or None."""
    notes = list(notes)
    frame, labels, kind = _labelled(
        pl.DataFrame([typed_column(column, notes) for column in frame]), target, task, notes
    )
    shaping = [_shaping(frame, name, name == time) for name in (group, time) if name]
    features = [column for column in frame if column.name not in (group, time)]
    if not features:
        raise OvertuneError(f"it has no column to predict {target!r} from.")
    numeric = [column for column in features if column.dtype.is_float()]
    categorical = [_as_enum(column) for column in features if not column.dtype.is_float()]
    frame = pl.DataFrame([*numeric, *categorical, labels, *shaping])
    info = DatasetInfo(
        name=name,
        task=kind,
        target=target,
        n_rows=len(frame),
        numeric=[column.name for column in numeric],
        categorical=[column.name for column in categorical],
        classes=[] if kind == "regression" else _levels(labels),
        content_hash="",
        notes=notes,
        group=group,
        time=time,
    )
    return Table(replace(info, content_hash=_content_hash(frame)), frame)


def labelled_rows(
    frame: pl.DataFrame, target: str, task: str | None, notes: list[str]
) -> tuple[pl.DataFrame, Array, list[str]]:
    """The features, the target's values or positions in the classes, and the classes."""
    features, labels, kind = _labelled(frame, target, task, notes)
    return features, _values(labels), [] if kind == "regression" else _levels(labels)


def _labelled(
    frame: pl.DataFrame, target: str, task: str | None, notes: list[str]
) -> tuple[pl.DataFrame, pl.Series, Task]:
    if target not in frame.columns:
        raise OvertuneError(unknown("target", target, frame.columns))
    check_shape(*frame.shape)
    labels = typed_column(frame[target], notes)
    if unlabelled := labels.null_count():
        frame, labels = frame.filter(labels.is_not_null()), labels.drop_nulls()
        notes.append(f"dropped {unlabelled:,} rows with no target")
    if len(frame) < MIN_ROWS:
        raise OvertuneError(f"it has {len(frame)} rows with a target, and overtune needs at least {MIN_ROWS}.")
    if empty := [column.name for column in frame if not column.count()]:
        notes.append(f"dropped empty columns: {', '.join(empty)}")
    features = pl.DataFrame([column for column in frame if column.name != target and column.count()])
    return features, *_target(labels, task)


def typed_column(column: pl.Series, notes: list[str]) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        raise OvertuneError(f"column {column.name!r} holds {column.dtype}, not numbers or text. `drop` it.")
    if column.dtype.is_temporal():
        notes.append(f"read {column.name} as a time, in days")
        if column.dtype in (pl.Date, pl.Datetime):
            return column.dt.epoch("us") / 86_400e6
        return column.cast(pl.Duration("us")).to_physical() / 86_400e6
    if not column.dtype.is_numeric():
        return column if column.dtype in (pl.Categorical, pl.Enum) else column.cast(pl.String)
    numbers = column.cast(pl.Float64).fill_nan(None)
    if infinite := numbers.is_infinite().sum():
        notes.append(f"read {infinite:,} infinite values in {column.name} as missing")
        return numbers.replace([np.inf, -np.inf], None)
    return numbers


def shaping_values(frame: pl.DataFrame, name: str, is_time: bool) -> Array:
    """A group or time column, as `Structure` takes it."""
    return _values(_shaping(frame, name, is_time))


def _shaping(frame: pl.DataFrame, name: str, is_time: bool) -> pl.Series:
    kind = "time" if is_time else "group"
    if name not in frame.columns:
        raise OvertuneError(f"the {kind} column {name!r} is empty.")
    # As text, long whole numbers stay distinct.
    column = frame[name].cast(pl.String) if frame[name].dtype.is_integer() and not is_time else frame[name]
    column = typed_column(column, [])
    if missing := column.null_count():
        raise OvertuneError(f"the {kind} column {column.name!r} is empty in {missing:,} rows. Fill or remove them.")
    if is_time and not column.dtype.is_float():
        raise OvertuneError(f"the time column {column.name!r} holds text, such as {column[0]!r}, not dates or numbers.")
    return column if is_time else _as_enum(column)


def _target(column: pl.Series, task: str | None) -> tuple[pl.Series, Task]:
    n_values = column.n_unique()
    if n_values == 1:
        raise OvertuneError(f"the target {column.name!r} is constant, so there is nothing to predict.")
    numeric = column.dtype.is_float()
    whole = numeric and bool((column == column.round()).all())
    if task is None and whole and 2 < n_values <= AMBIGUOUS_TARGET_VALUES:
        raise OvertuneError(
            f"the target {column.name!r} has {n_values} whole values, which could be classes or a quantity. "
            "Add `task: classification` or `task: regression`."
        )
    if task == "regression" or (task is None and numeric and n_values > 2):
        if not numeric:
            raise OvertuneError(f"regression needs numbers, but the target {column.name!r} holds text.")
        return column, "regression"
    if n_values > MAX_CLASSES:
        raise OvertuneError(f"the target {column.name!r} has {n_values:,} classes; the limit is {MAX_CLASSES:,}.")
    return _as_enum(column.cast(pl.Int64) if whole else column), "binary" if n_values == 2 else "multiclass"


def _as_enum(column: pl.Series) -> pl.Series:
    column = column.cast(pl.String) if column.dtype.is_numeric() else column
    return column.cast(pl.Enum(column.unique().drop_nulls().cast(pl.String).sort()))


def _levels(column: pl.Series) -> list[str]:
    assert isinstance(column.dtype, pl.Enum)
    return column.dtype.categories.to_list()


def _values(column: pl.Series) -> Array:
    if column.dtype.is_float():
        return column.to_numpy()
    return column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()


def _content_hash(frame: pl.DataFrame) -> str:
    """Of the values alone, so that every file format and library version gives the same hash."""
    sha = hashlib.sha256()
    for column in frame:
        sha.update(json.dumps([] if column.dtype.is_float() else _levels(column)).encode())
        sha.update(_values(column).data)
    return sha.hexdigest()

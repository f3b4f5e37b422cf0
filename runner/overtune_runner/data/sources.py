"""Loads a dataset from where it lives."""

import os
from pathlib import Path

import polars as pl

from overtune_runner.core.errors import OvertuneError, unknown_choice
from overtune_runner.core.ids import file_hash
from overtune_runner.data.class_count import ClassCount
from overtune_runner.data.readers.delimited import read_cells
from overtune_runner.data.readers.files import read_raw
from overtune_runner.data.readers.text import Text
from overtune_runner.data.readers.typed_files import read_parquet
from overtune_runner.data.selection import Columns, select_columns
from overtune_runner.data.table import Table, make_table, without_rows
from overtune_runner.storage.store import Store
from overtune_runner.study.dataset_spec import DatasetSpec
from overtune_runner.study.table_options import ReadOptions

MIRROR_VARIABLE = "OVERTUNE_DATASETS"


def load_source(spec: DatasetSpec) -> Table:
    if spec.is_benchmark:
        return without_rows(spec.title, spec.key)
    if spec.builtin:
        return _bundled(spec.builtin)
    if spec.path:
        return read_file(spec)
    if spec.openml and (found := _mirror_entry(spec.openml)):
        return _mirrored(*found)
    from overtune_runner.data.readers.openml_source import fetch_dataset, fetch_task

    return fetch_dataset(spec.openml) if spec.openml else fetch_task(spec.openml_task or 0)


def is_local(spec: DatasetSpec) -> bool:
    """Return whether the dataset comes from this machine's files, which a cluster cannot reach."""
    return bool(spec.path or (spec.openml and _mirror_entry(spec.openml)))


def read_file(spec: DatasetSpec) -> Table:
    assert spec.path
    if spec.sha256 and not Path(spec.path).is_file():
        raise OvertuneError("it is missing or corrupt in the store. Run `overtune stage` where the file is.")
    read = read_columns(spec)
    if spec.sha256 and spec.sha256 != file_hash(Path(spec.path)):
        raise OvertuneError("it changed while the study was starting. Run the command again.")
    assert read.target
    return make_table(read.frame, Path(spec.path).stem, read.target, spec.task, read.notes, read.group, read.time)


def read_columns(spec: DatasetSpec) -> Columns:
    assert spec.path and spec.target
    return select_columns(read_raw(Path(spec.path), spec, spec.target, ClassCount(spec)), spec)


def _bundled(name: str) -> Table:
    from sklearn import datasets

    # scikit-learn would otherwise hand over diabetes scaled, and scaling is the pipeline's choice.
    bunch = getattr(datasets, f"load_{name}")(**({"scaled": False} if name == "diabetes" else {}))
    frame = pl.DataFrame(bunch.data, schema=list(map(str, bunch.feature_names)), orient="row")
    task = "classification" if "target_names" in bunch else "regression"
    return make_table(frame.with_columns(target=bunch.target), name, "target", task, [])


def _mirror_entry(openml_id: int) -> tuple[Store, dict[str, str]] | None:
    if not (location := os.environ.get(MIRROR_VARIABLE)):
        return None
    mirror = Store(location)
    if (listing := mirror.read("catalog.csv")) is None:
        raise OvertuneError(f"{MIRROR_VARIABLE} is {mirror}, which has no catalog.csv.")
    catalog = read_cells(Text.of(listing), ReadOptions(), "openml_id", ClassCount()).frame.rename(str.lower)
    if lacking := {"openml_id", "name", "task", "target"} - set(catalog.columns):
        raise OvertuneError(f"{mirror}/catalog.csv lacks the columns {', '.join(sorted(lacking))}.")
    entries = catalog.filter(openml_id=str(openml_id)).to_dicts()
    return (mirror, entries[0]) if entries and mirror.version(f"{openml_id}.parquet") else None


def _mirrored(mirror: Store, entry: dict[str, str]) -> Table:
    task = entry["task"].lower()
    if task not in (tasks := ("binary", "multiclass", "classification", "regression")):
        raise OvertuneError(f"{mirror}/catalog.csv: {unknown_choice('task', task, tasks)}")
    frame = read_parquet(mirror.read(f"{entry['openml_id']}.parquet") or b"", entry["target"], ClassCount())
    return make_table(frame, entry["name"], entry["target"], task, [])

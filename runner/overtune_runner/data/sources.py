"""Loads a dataset from where it lives."""

import os

import polars as pl

from overtune_runner.data.delimited import read_cells
from overtune_runner.data.files import read_file, read_parquet
from overtune_runner.data.table import Table, make_table
from overtune_runner.errors import OvertuneError
from overtune_runner.store import Store
from overtune_runner.study.spec import DatasetSpec

MIRROR_VARIABLE = "OVERTUNE_DATASETS"


def load_source(spec: DatasetSpec) -> Table:
    if spec.builtin:
        return _bundled(spec.builtin)
    if not spec.openml:
        return read_file(spec)
    if table := _mirrored(spec.openml):
        return table
    from overtune_runner.data.openml_source import fetch_dataset

    return fetch_dataset(spec.openml)


def _bundled(name: str) -> Table:
    from sklearn import datasets

    # scikit-learn would otherwise hand over diabetes scaled, and scaling is the pipeline's choice.
    bunch = getattr(datasets, f"load_{name}")(**({"scaled": False} if name == "diabetes" else {}))
    frame = pl.DataFrame(bunch.data, schema=list(map(str, bunch.feature_names)), orient="row")
    task = "classification" if "target_names" in bunch else "regression"
    return make_table(frame.with_columns(target=bunch.target), name, "target", task, [])


def _mirrored(openml_id: int) -> Table | None:
    if not (location := os.environ.get(MIRROR_VARIABLE)):
        return None
    mirror = Store(location)
    if (listing := mirror.read("catalog.csv")) is None:
        raise OvertuneError(f"{MIRROR_VARIABLE} is {mirror}, which has no catalog.csv.")
    catalog, _ = read_cells(listing.decode("utf-8-sig", "replace"), None, "openml_id")
    catalog = catalog.rename(str.lower)
    if lacking := {"openml_id", "name", "task", "target"} - set(catalog.columns):
        raise OvertuneError(f"{mirror}/catalog.csv lacks the columns {', '.join(sorted(lacking))}.")
    for entry in catalog.filter(openml_id=str(openml_id)).iter_rows(named=True):
        task = entry["task"].lower()
        if task not in ("binary", "multiclass", "classification", "regression"):
            raise OvertuneError(f"{mirror}/catalog.csv gives the task {task!r}: use binary, multiclass or regression.")
        if content := mirror.read(f"{openml_id}.parquet"):
            return make_table(read_parquet(content), entry["name"], entry["target"], task, [])
    return None

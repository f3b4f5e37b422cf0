"""The explanations that `overtune analyze` writes, and how a build takes them in.

Each is of one dataset's runs in one experiment and resampling, and is filed under a hash of those runs' ids,
so that an explanation of other runs is never shown.
"""

from collections.abc import Container
from pathlib import PurePath
from typing import Any

import polars as pl
import pyarrow as pa
from duckdb import DuckDBPyConnection

from overtune_runner.naming import digest
from overtune_runner.store import Store
from overtune_runner.study.manifest import read_manifests
from overtune_warehouse.analysed import read_table

TARGETS = ("val_loss", "test_loss", "moe")
KEYS = ("study", "experiment", "dataset", "task", "resampling", "metric")


def _schema(texts: str, numbers: str, **others: Any) -> pa.Schema:
    return pa.schema(dict.fromkeys(texts.split(), pa.string()) | others | dict.fromkeys(numbers.split(), pa.float64()))


SCHEMAS = {
    "importance": _schema("target parameter", "importance importance_se variance_share", trials=pa.int64()),
    "tunability": _schema("learner parameter", "default_loss gain gain_se", trials=pa.int64()),
    "partial_dependence": _schema(
        "parameter region level", "value " + " ".join(f"{t} {t}_sd" for t in TARGETS), log_scale=pa.bool_()
    ),
    "candidates": _schema("learner config", "relative_loss relative_gain"),
}


def blocks_of(planned: pa.Table, stored: set[str]) -> pl.DataFrame:
    """The stored runs that are explained together, as `run_ids`, from the rows of manifests."""
    runs = pl.DataFrame(planned).filter(pl.col("run_id").is_in(list(stored)))
    return runs.group_by(KEYS, maintain_order=True).agg(run_ids="run_id")


def explanation_key(run_ids: list[str], table: str) -> str:
    return f"explanations/{digest(sorted(run_ids))}/{table}.parquet"


def load_explanations(db: DuckDBPyConnection, store: Store, stored: Container[str], blocks: pl.DataFrame) -> None:
    for name, schema in SCHEMAS.items():
        parts = [blocks.clear().select(KEYS).join(pl.DataFrame(schema.empty_table()), how="cross")]
        for block in blocks.iter_slices(1):
            key = explanation_key(block["run_ids"][0].to_list(), name)
            if key in stored and (table := read_table(store, key, schema)):
                parts.append(block.select(KEYS).join(pl.DataFrame(table), how="cross"))
        db.register("explained", pl.concat(parts).to_arrow())
        db.execute(f"CREATE OR REPLACE TABLE {'internal.' * (name == 'candidates')}{name} AS FROM explained")


def forget_analyses(store: Store, run_ids: set[str]) -> None:
    """Removes what `analyze` found from these runs, which are about to be made again."""
    stale = [key for key in store.versions("analyses") if PurePath(key).stem in run_ids]
    stored = {PurePath(key).stem for key in store.versions("traces")}
    for block in blocks_of(pa.concat_tables(manifest.runs for manifest in read_manifests(store)), stored)["run_ids"]:
        if run_ids.intersection(block):
            stale += [explanation_key(block.to_list(), table) for table in SCHEMAS]
    for key in stale:
        store.delete(key)

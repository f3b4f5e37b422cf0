"""The files that `overtune analyze` writes.

An explanation is of one dataset's runs in one experiment and resampling. It is filed under a hash of those runs' ids,
so that an explanation of other runs is never shown.
"""

from typing import Any

import polars as pl
import pyarrow as pa

from overtune_runner.core.ids import digest
from overtune_runner.storage import parquet
from overtune_runner.storage.store import Store

# A row is a selection rule's choice or an estimator's estimate, and leaves the other's columns null.
ANALYSIS_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("run_id", "rule", "estimator"), pa.string()),
        **dict.fromkeys(("iteration", "members", "fits"), pa.int32()),
        **dict.fromkeys(("val_loss", "test_loss", "refit_test_loss", "estimate", "low", "high"), pa.float64()),
        **dict.fromkeys(("test_loss_se", "cpu_seconds"), pa.float64()),
    }
)


def analysis_key(kind: str, name: str) -> str:
    return f"analyses/{kind}/{name}.parquet"


def read_table(store: Store, key: str, schema: pa.Schema) -> pa.Table | None:
    """Read a stored table, or return None if the file is damaged or missing."""
    try:
        return parquet.decode(store.read(key) or b"", key)[0].cast(schema)
    except parquet.CorruptFileError:
        return None


TARGETS = ("val_loss", "test_loss", "moe")


KEYS = ("study", "experiment", "dataset", "task", "resampling", "metric")


def _schema(texts: str, numbers: str, **others: Any) -> pa.Schema:
    return pa.schema(dict.fromkeys(texts.split(), pa.string()) | others | dict.fromkeys(numbers.split(), pa.float64()))


EXPLANATION_SCHEMAS = {
    "importance": _schema("target parameter", "importance importance_se variance_share", trials=pa.int64()),
    "tunability": _schema("learner parameter", "default_loss gain gain_se", trials=pa.int64()),
    "partial_dependence": _schema(
        "parameter region level", "value " + " ".join(f"{t} {t}_sd" for t in TARGETS), log_scale=pa.bool_()
    ),
    "candidates": _schema("learner config", "relative_loss relative_gain"),
}


def blocks_of(planned: pa.Table, stored: set[str]) -> pl.DataFrame:
    """Group the stored runs among a manifest's rows into the sets that are explained together, as `run_ids`."""
    runs = pl.DataFrame(planned).filter(pl.col("run_id").is_in(list(stored)))
    return runs.group_by(KEYS, maintain_order=True).agg(run_ids="run_id")


def explanation_key(run_ids: list[str], table: str) -> str:
    return f"explanations/{digest(sorted(run_ids))}/{table}.parquet"

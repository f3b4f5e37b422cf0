"""The files that `overtune analyze` writes, and how a build takes them in."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
from duckdb import DuckDBPyConnection

from overtune_runner import parquet
from overtune_runner.store import Store

# A row is a selection rule's choice or an estimator's estimate, and leaves the other's columns null.
SCHEMA = pa.schema(
    {
        **dict.fromkeys(("run_id", "rule", "estimator"), pa.string()),
        **dict.fromkeys(("iteration", "members", "fits"), pa.int32()),
        **dict.fromkeys(("val_loss", "test_loss", "refit_test_loss", "estimate", "low", "high"), pa.float64()),
        **dict.fromkeys(("test_loss_se", "cpu_seconds"), pa.float64()),
    }
)
LOADED = SCHEMA.append(pa.field("file", pa.string())).append(pa.field("version", pa.string()))


def analysis_key(kind: str, name: str) -> str:
    return f"analyses/{kind}/{name}.parquet"


def read_table(store: Store, key: str, schema: pa.Schema) -> pa.Table | None:
    """None if the file is damaged or gone."""
    try:
        return parquet.decode(store.read(key) or b"", key)[0].cast(schema)
    except parquet.CorruptFileError:
        return None


def load_analyses(db: DuckDBPyConnection, store: Store, stored: dict[str, str]) -> list[str]:
    """Brings internal.analysed up to the files and versions in `stored`. Returns warnings."""
    db.register("no_analyses", LOADED.empty_table())
    db.execute("CREATE TABLE IF NOT EXISTS internal.analysed AS FROM no_analyses")
    loaded = dict(db.sql("SELECT DISTINCT file, version FROM internal.analysed").fetchall())
    stale = [key for key, version in loaded.items() if stored.get(key) != version]
    db.execute("DELETE FROM internal.analysed WHERE file IN (SELECT unnest(?::VARCHAR[]))", [stale])
    new = [key for key, version in stored.items() if loaded.get(key) != version and key.endswith(".parquet")]
    with ThreadPoolExecutor(16) as readers:
        tables = dict(zip(new, readers.map(lambda key: read_table(store, key, SCHEMA), new), strict=True))
    labelled = [
        pa.table([*table.columns, *(pa.repeat(text, len(table)) for text in (key, stored[key]))], schema=LOADED)
        for key, table in tables.items()
        if table is not None
    ]
    db.from_arrow(pa.concat_tables([LOADED.empty_table(), *labelled]).combine_chunks()).insert_into("internal.analysed")
    return [
        f"{store}/{key} is damaged. `overtune analyze` redoes it." for key, table in tables.items() if table is None
    ]

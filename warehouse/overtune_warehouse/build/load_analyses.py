"""Takes the files of `overtune analyze` into a build."""

from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pyarrow as pa
from duckdb import DuckDBPyConnection

from overtune_runner.storage.analyses import ANALYSIS_SCHEMA, EXPLANATION_SCHEMAS, KEYS, explanation_key, read_table
from overtune_runner.storage.store import Store

LOADED = ANALYSIS_SCHEMA.append(pa.field("file", pa.string())).append(pa.field("version", pa.string()))


def load_analyses(db: DuckDBPyConnection, store: Store, stored: dict[str, str]) -> list[str]:
    """Brings internal.analysed up to the files and versions in `stored`. Returns warnings."""
    db.register("no_analyses", LOADED.empty_table())
    db.execute("CREATE TABLE IF NOT EXISTS internal.analysed AS FROM no_analyses")
    loaded = dict(db.sql("SELECT DISTINCT file, version FROM internal.analysed").fetchall())
    stale = [key for key, version in loaded.items() if stored.get(key) != version]
    db.execute("DELETE FROM internal.analysed WHERE file IN (SELECT unnest(?::VARCHAR[]))", [stale])
    new = [key for key, version in stored.items() if loaded.get(key) != version and key.endswith(".parquet")]
    with ThreadPoolExecutor(16) as readers:
        tables = dict(zip(new, readers.map(lambda key: read_table(store, key, ANALYSIS_SCHEMA), new), strict=True))
    labelled = [
        pa.table([*table.columns, *(pa.repeat(text, len(table)) for text in (key, stored[key]))], schema=LOADED)
        for key, table in tables.items()
        if table is not None
    ]
    db.from_arrow(pa.concat_tables([LOADED.empty_table(), *labelled]).combine_chunks()).insert_into("internal.analysed")
    return [
        f"{store}/{key} is damaged. `overtune analyze` redoes it." for key, table in tables.items() if table is None
    ]


def load_explanations(db: DuckDBPyConnection, store: Store, stored: Container[str], blocks: pl.DataFrame) -> None:
    for name, schema in EXPLANATION_SCHEMAS.items():
        parts = [blocks.clear().select(KEYS).join(pl.DataFrame(schema.empty_table()), how="cross")]
        for block in blocks.iter_slices(1):
            key = explanation_key(block["run_ids"][0].to_list(), name)
            if key in stored and (table := read_table(store, key, schema)):
                parts.append(block.select(KEYS).join(pl.DataFrame(table), how="cross"))
        db.register("explained", pl.concat(parts).to_arrow())
        db.execute(f"CREATE OR REPLACE TABLE {'internal.' * (name == 'candidates')}{name} AS FROM explained")

"""Opens a store's warehouse for reading."""

from itertools import chain, count
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa

from overtune_runner.storage.store import Store
from overtune_warehouse import models
from overtune_warehouse.keeping import NoWarehouseError, warehouse_file

SCHEMA_QUERY = """
    SELECT table_name AS "table", t.comment AS table_comment, column_name AS "column", data_type AS type, c.comment
    FROM duckdb_columns() c
    JOIN (SELECT table_oid, comment FROM duckdb_tables() UNION ALL SELECT view_oid, comment FROM duckdb_views()) t
        USING (table_oid)
    WHERE database_name = 'warehouse' AND schema_name = 'main'
    ORDER BY table_name, column_index
"""
INTEGERS = {sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")}
PLAIN_TYPES = {"boolean", "varchar", "float", "double", "decimal", "hugeint", *INTEGERS}


def attach(file: Path, **config: Any) -> duckdb.DuckDBPyConnection:
    """Attach the file to a new in-memory connection, as duckdb.connect(file) would keep serving a replaced file."""
    db = duckdb.connect(config={"autoinstall_known_extensions": False, **config})
    try:
        db.execute(f"ATTACH {duckdb.ConstantExpression(str(file))} AS warehouse (READ_ONLY)")
        db.execute("USE warehouse; SET enable_progress_bar = false")
    except duckdb.Error:
        raise NoWarehouseError(f"{file} is damaged. `overtune build` writes it again.") from None
    return db


class Warehouse:
    """One build of the warehouse, which stays readable after a newer one replaces it. Threads may share it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._db = attach(warehouse_file(store))

    @property
    def is_current(self) -> bool:
        """Whether this release built it."""
        return bool(self.query("SELECT fingerprint FROM internal.build").item() == models.fingerprint())

    def query(self, sql: str, **parameters: object) -> pl.DataFrame:
        with self._db.cursor() as cursor:
            rows: pl.DataFrame = cursor.execute("USE warehouse").sql(sql, params=parameters).pl()
            return rows


def first_rows(result: duckdb.DuckDBPyRelation, n_rows: int) -> pa.Table:
    """Return the first `n_rows` rows without computing the rest.

    Several batches may be needed, as DuckDB can end one well short of the requested size.
    """
    reader, batches, rows = result.to_arrow_reader(n_rows), [], 0
    for batch in reader:
        batches.append(batch)
        if (rows := rows + len(batch)) >= n_rows:
            break
    return pa.Table.from_batches(batches, reader.schema).slice(0, n_rows)


def displayable(db: duckdb.DuckDBPyConnection, query: str) -> duckdb.DuckDBPyRelation | None:
    """Return the query's result, or None if it has none.

    Column names are made distinct, and types that Polars or Python lacks are cast to text.
    """
    # DuckDB wraps the query's text in another, where a closing semicolon would be an error.
    text = query.encode()
    for start, kind in reversed(duckdb.tokenize(query)):
        if kind != duckdb.token_type.comment and text[start : start + 1] != b";":
            break
        text = text[:start]
    if not text.strip() or (result := db.sql(text.decode())) is None:
        return None
    names: list[str] = []
    for name in result.columns:
        choices = chain([name], (f"{name}_{n}" for n in count(1)))
        names.append(next(new for new in choices if new.lower() not in map(str.lower, names)))
    columns = [
        duckdb.SQLExpression(f"#{position}" + "::VARCHAR" * (not _is_plain(kind))).alias(name)
        for position, (name, kind) in enumerate(zip(names, result.types, strict=True), 1)
    ]
    return result.project(*columns)


def _is_plain(kind: Any) -> bool:
    if kind.id in ("list", "struct"):
        return all(name and _is_plain(child) for name, child in kind.children)
    return kind.id in PLAIN_TYPES

"""The process behind the SQL page: one SELECT, cut off from files and the network."""

import signal
import sys
from pathlib import Path

import duckdb
import pyarrow as pa

from overtune_runner.core.errors import OvertuneError
from overtune_warehouse.reading import attach, displayable, first_rows

MAX_ROWS = 10_000
MAX_RESULT_BYTES = 20_000_000
ORPHAN_SECONDS = 60


def answer(warehouse: Path, query: str) -> pa.Table:
    db = attach(warehouse, memory_limit="700MB", threads=2, temp_directory="", autoload_known_extensions=False)
    db.execute("SET enable_external_access = false; SET lock_configuration = true")
    statements = db.extract_statements(query)
    # DuckDB turns a PIVOT into several statements, the first of which lists the new columns.
    if len(statements) != 1 or statements[0].type not in (duckdb.StatementType.SELECT, duckdb.StatementType.MULTI):
        raise OvertuneError("Give exactly one SELECT statement.")
    if (result := displayable(db, query)) is None:
        raise OvertuneError("Give exactly one SELECT statement.")
    # One row too many shows that there were more.
    rows = first_rows(result, MAX_ROWS + 1)
    if rows.nbytes > MAX_RESULT_BYTES:
        raise OvertuneError("The result is over 20 MB. Select fewer columns or rows.")
    return rows


if __name__ == "__main__":
    # Should the app die meanwhile, nothing else would stop this process.
    signal.alarm(ORPHAN_SECONDS)
    try:
        table = answer(Path(sys.argv[1]), sys.argv[2])
    except (duckdb.Error, OvertuneError, pa.ArrowException) as error:
        sys.exit(str(error))
    with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as stream:
        stream.write_table(table)

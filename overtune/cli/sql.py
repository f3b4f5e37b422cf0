"""`overtune sql`."""

import sys
from collections.abc import Iterable
from typing import Annotated, Literal

import duckdb
import polars as pl
import typer

from overtune.cli import flags
from overtune.cli.terminal import print_err, print_table
from overtune_runner.core.errors import OvertuneError
from overtune_runner.storage.store import Store
from overtune_warehouse.keeping import current_build, warehouse_file
from overtune_warehouse.output.spreadsheets import to_csv
from overtune_warehouse.reading import attach, displayable, first_rows

SHOWN_ROWS = 1000
ROWS_PER_BATCH = 50_000


def sql(
    query: Annotated[str, typer.Argument(help="A query in DuckDB's SQL. SHOW TABLES lists the tables.")],
    location: flags.Store = flags.DEFAULT_STORE,
    output: Annotated[
        Literal["table", "csv", "json"], typer.Option("--format", case_sensitive=False, help="How to print the result.")
    ] = "table",
) -> None:
    store = Store(location)
    # An export comes without a warehouse.
    if store.versions("studies") and not current_build(store):
        from overtune.cli.build import build_and_report

        build_and_report(store)
    with attach(warehouse_file(store)) as db:
        try:
            if (result := displayable(db, query)) is None:
                raise OvertuneError("The query is empty. `overtune sql 'SHOW TABLES'` lists the tables.")
            if output == "table":
                _print_table(pl.DataFrame(first_rows(result, SHOWN_ROWS + 1)))
                return
            reader = result.to_arrow_reader(ROWS_PER_BATCH)
            batches, header = (pl.DataFrame(batch) for batch in reader), pl.DataFrame(reader.schema.empty_table())
            if output == "csv":
                sys.stdout.write(to_csv(header))
                sys.stdout.writelines(to_csv(batch, header=False) for batch in batches)
            else:
                _print_json(batches)
        except BrokenPipeError:
            raise
        except (duckdb.Error, OSError) as error:
            raise OvertuneError(str(error)) from None


def _print_json(batches: Iterable[pl.DataFrame]) -> None:
    sys.stdout.write("[")
    for position, batch in enumerate(filter(len, batches)):
        numeric = batch.with_columns(pl.selectors.decimal().cast(pl.Float64))
        sys.stdout.write("," * (position > 0) + numeric.write_json()[1:-1])
    print("]")


def _print_table(frame: pl.DataFrame) -> None:
    rows = ([_cell(value) for value in row] for row in frame.head(SHOWN_ROWS).rows())
    print_table(frame.columns, rows, right=[i for i, dtype in enumerate(frame.dtypes) if dtype.is_numeric()])
    if len(frame) > SHOWN_ROWS:
        print_err(f"These are the first {SHOWN_ROWS:,} rows. --format csv gives them all.")


def _cell(value: object) -> object:
    return "NULL" if value is None else f"{value:.6g}" if isinstance(value, float) else value

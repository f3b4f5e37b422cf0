"""Parquet and ARFF files, which state their columns' types."""

from itertools import islice
from pathlib import Path

import arff
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from overtune_runner.data.class_count import ClassCount
from overtune_runner.data.columns import column_named
from overtune_runner.data.limits import check_shape
from overtune_runner.data.text import Text
from overtune_runner.errors import OvertuneError

CELLS_AT_ONCE = 500_000


def read_parquet(source: Path | bytes, target: str, classes: ClassCount) -> pl.DataFrame:
    try:
        with pq.ParquetFile(source if isinstance(source, Path) else pa.BufferReader(source)) as file:
            # From the footer: a small file can hold billions of equal cells.
            check_shape(file.metadata.num_rows, len(names := file.schema_arrow.names))
            name = column_named(names, target)
            for batch in file.iter_batches(CELLS_AT_ONCE, columns=[name]) if name else ():
                classes.add(pl.Series(name, batch[0]))
                if not classes.wants_more:
                    break
        return pl.read_parquet(source, glob=False, hive_partitioning=False)
    except (pa.ArrowException, OSError, pl.exceptions.PolarsError) as error:
        raise OvertuneError(f"it is not a whole Parquet file: {error}") from None


def read_arff(text: Text, target: str, classes: ClassCount) -> pl.DataFrame:
    try:
        with text.opened() as lines:
            parsed = arff.load(lines, return_type=arff.DENSE_GEN)
            schema = {
                name: pl.Float64 if kind in ("NUMERIC", "REAL", "INTEGER") else pl.String
                for name, kind in parsed["attributes"]
            }
            text.check_lines(len(schema))
            parts, name = [pl.DataFrame(schema=schema)], column_named(list(schema), target)
            while rows := list(islice(parsed["data"], CELLS_AT_ONCE // max(1, len(schema)))):
                parts.append(pl.DataFrame(rows, schema, orient="row"))
                if name:
                    classes.add(parts[-1][name])
    except (arff.ArffException, ValueError) as error:
        raise OvertuneError(f"it is not valid ARFF: {error}") from None
    return pl.concat(parts)

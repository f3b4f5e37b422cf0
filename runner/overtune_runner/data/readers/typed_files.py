"""Parquet and ARFF files, which state their columns' types."""

from collections.abc import Callable
from itertools import count, islice
from pathlib import Path
from typing import Any

import arff
import polars as pl

from overtune_runner.core.errors import OvertuneError
from overtune_runner.data.class_count import ClassCount
from overtune_runner.data.columns import column_named
from overtune_runner.data.limits import check_shape
from overtune_runner.data.readers.text import Text

CELLS_AT_ONCE = 500_000
ARFF_TYPES: dict[str, Any] = {"NUMERIC": pl.Float64, "REAL": pl.Float64, "INTEGER": pl.Float64, "STRING": pl.String}


def read_parquet(
    source: Path | bytes, target: str, classes: ClassCount, wanted: Callable[[str], bool] | None = None
) -> pl.DataFrame:
    try:
        file = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        # The shape is checked from the footer, since a small file can hold billions of equal cells.
        check_shape(file.select(pl.len()).collect().item(), len(names := file.collect_schema().names()))
        if classes.wants_more and (name := column_named(names, target)):
            classes.add_all(part.to_series() for part in file.select(pl.nth(names.index(name))).collect_batches())
        return (
            file.select(pl.nth([place for place, name in enumerate(names) if wanted(name)])) if wanted else file
        ).collect()
    except pl.exceptions.PolarsError as error:
        raise OvertuneError(f"it is not a whole Parquet file: {error}") from None


def read_arff(text: Text, target: str, classes: ClassCount) -> pl.DataFrame:
    # The library does not count the lines of rows that it gives one by one.
    numbers = count(1)
    try:
        with text.opened() as lines:
            parsed = arff.load((line for line, _ in zip(lines, numbers, strict=False)), return_type=arff.DENSE_GEN)
            # A nominal attribute's kind is the list of its values.
            schema = {name: ARFF_TYPES.get(str(kind), pl.Categorical) for name, kind in parsed["attributes"]}
            text.check_lines(len(schema))
            parts, name = [pl.DataFrame(schema=schema)], column_named(list(schema), target)
            while rows := list(islice(parsed["data"], CELLS_AT_ONCE // max(1, len(schema)))):
                parts.append(pl.DataFrame(rows, schema, orient="row"))
                if name:
                    classes.add(parts[-1][name])
    except (arff.ArffException, ValueError) as error:
        error.line = next(numbers) - 1  # type: ignore[union-attr]
        raise OvertuneError(f"it is not valid ARFF: {error}") from None
    return pl.concat(parts)

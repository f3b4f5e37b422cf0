"""How large a dataset may be. Each reader checks as early as its format allows."""

from overtune_runner.core.errors import OvertuneError

MIN_ROWS, MAX_ROWS = 20, 50_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 2_000_000_000
MAX_CLASSES = 1000
MAX_FILE_BYTES = 4 * 10**9


def check_shape(rows: int = 0, columns: int = 0) -> None:
    for count, most, kind in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > most:
            raise OvertuneError(f"it has more {kind} than the limit of {most:,}. Save a part of it.")


def check_classes(target: str, count: int) -> None:
    if count > MAX_CLASSES:
        raise OvertuneError(f"the target {target!r} has more classes than the limit of {MAX_CLASSES:,}.")


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise OvertuneError("it is over the limit of 4 GB. Save a part of it.")

"""Datasets and suites from OpenML."""

import logging
import tempfile
import time
import warnings
from collections.abc import Callable
from typing import TypeVar

import openml
import pandas as pd
import polars as pl
from openml.exceptions import OpenMLPrivateDatasetError, OpenMLServerException

from overtune_runner.data.table import Table, make_table
from overtune_runner.errors import OvertuneError, UnavailableError

T = TypeVar("T")
PAUSES = (1.0, 4.0)


def fetch_suite(suite: str) -> list[int]:
    return _with_retries(lambda: list(openml.study.get_suite(suite).data or []))


def fetch_dataset(openml_id: int) -> Table:
    def download() -> tuple[str, str | None, pd.DataFrame]:
        dataset = openml.datasets.get_dataset(openml_id, download_data=True)
        # The client leaves out the row id and the columns that OpenML marks as ignored.
        return dataset.name, dataset.default_target_attribute, dataset.get_data()[0]

    name, target, data = _with_retries(download)
    if not target or target not in data.columns:
        raise OvertuneError("OpenML names no single target for it. Download it, and give `path` and `target`.")
    frame = pl.DataFrame([_series(str(column), data[column]) for column in data.columns])
    return make_table(frame, name, target, "regression" if frame[target].dtype.is_numeric() else "classes", [])


def _series(name: str, column: pd.Series) -> pl.Series:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.rename_categories(str)
    return pl.Series(name, column)


def _with_retries(request: Callable[[], T]) -> T:
    logging.getLogger("openml").setLevel(logging.ERROR)
    # The client logs to the root logger too, which would otherwise install a terminal handler.
    if not logging.root.handlers:
        logging.root.addHandler(logging.NullHandler())
    users_cache = openml.config._root_cache_directory
    for pause in (*PAUSES, None):
        # The store is the cache. A fresh folder keeps a half-written download from being trusted.
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            openml.config.set_root_cache_directory(folder)
            try:
                return request()
            except (OpenMLServerException, OpenMLPrivateDatasetError) as error:
                if getattr(error, "code", None) != openml._api_calls.DATABASE_CONNECTION_ERRCODE:
                    raise OvertuneError(f"OpenML answers: {error.message}") from None
                reason = "its database is busy"
            except Exception as error:  # The client raises whatever its parsers do.
                # Its messages quote addresses that can hold the user's API key.
                reason = type(error).__name__
            finally:
                openml.config.set_root_cache_directory(users_cache)
        time.sleep(pause or 0)
    raise UnavailableError(
        f"OpenML gave no usable answer in {len(PAUSES) + 1} tries ({reason}). Try later, or point "
        "OVERTUNE_DATASETS at a folder of <openml_id>.parquet files with a catalog.csv."
    )

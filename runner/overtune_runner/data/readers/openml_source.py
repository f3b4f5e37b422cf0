"""Datasets, tasks and suites from OpenML."""

import logging
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

import numpy as np
import openml
import pandas as pd
import polars as pl
from openml.datasets import OpenMLDataset
from openml.datasets.functions import _get_dataset_arff
from openml.exceptions import OpenMLPrivateDatasetError, OpenMLServerException
from openml.tasks import OpenMLSplit, OpenMLTask, TaskType
from urllib3 import HTTPConnectionPool

from overtune_runner.core.dataset import TESTS, TRAINS, UNUSED
from overtune_runner.core.errors import OvertuneError, UnavailableError
from overtune_runner.data.class_count import ClassCount
from overtune_runner.data.readers.text import Text
from overtune_runner.data.readers.typed_files import read_arff
from overtune_runner.data.table import Table, make_table

PAUSES = (1.0, 4.0)
# The longest wait for a connection, or for its next bytes.
STALL_SECONDS = 60.0
TASK_KINDS = {TaskType.SUPERVISED_CLASSIFICATION: "classification", TaskType.SUPERVISED_REGRESSION: "regression"}
# Ten repeats of ten folds are usual. Far more means that one row at a time is left out.
MAX_SPLITS = 200
SPLITS_COLUMN = "(the task's splits)"
IRIS_ID = 61


def fetch_suite(suite: str, of_tasks: bool) -> list[int]:
    found = _with_retries(lambda: openml.study.get_suite(suite))
    return list((found.tasks if of_tasks else found.data) or [])


def check_reachable() -> None:
    """Ask for the description of one small dataset, and raise an error if OpenML does not answer."""
    _with_retries(lambda: openml.datasets.get_dataset(IRIS_ID))


def fetch_dataset(openml_id: int) -> Table:
    dataset, frame = _fetch_frame(openml_id)
    if (target := dataset.default_target_attribute) not in frame.columns:
        raise OvertuneError("OpenML names no single target for it. Download it, and give `path` and `target`.")
    return make_table(frame, dataset.name, target, "regression" if frame[target].dtype.is_numeric() else "classes", [])


def fetch_task(task_id: int) -> Table:
    """Return a task's dataset, with the task's own target, kind and splits."""

    def download() -> tuple[OpenMLTask, OpenMLSplit | None]:
        task = openml.tasks.get_task(task_id)
        return task, task.download_split() if task.task_type_id in TASK_KINDS else None

    task, splits = _with_retries(download)
    if splits is None:
        raise OvertuneError(
            f"its type is {task.task_type}, and overtune runs supervised classification and regression."
        )
    target = task.target_name  # type: ignore[attr-defined]
    dataset, frame = _fetch_frame(task.dataset_id, target)
    frame = frame.with_columns(_roles(splits, len(frame)))
    return make_table(frame, dataset.name, target, TASK_KINDS[task.task_type_id], [], splits=SPLITS_COLUMN)


def _roles(splits: OpenMLSplit, n_rows: int) -> pl.Series:
    """Return a text for each row, with a letter for its role in each split. The first repeat's folds come first."""
    if (n_splits := splits.repeats * splits.folds) > MAX_SPLITS:
        raise OvertuneError(f"it has {n_splits:,} splits, and the limit is {MAX_SPLITS}. Use its dataset instead.")
    roles = np.full((n_rows, n_splits), UNUSED, "S1")
    for position in range(n_splits):
        train, test = splits.get(*divmod(position, splits.folds))
        rows = np.concatenate([train, test])
        if not (len(train) and len(test)) or len(np.unique(rows)) < len(rows) or rows.min() < 0 or rows.max() >= n_rows:
            raise OvertuneError(
                f"its split {position + 1} does not part its {n_rows:,} rows into training and test rows."
            )
        roles[train, position], roles[test, position] = TRAINS, TESTS
    return pl.Series(SPLITS_COLUMN, roles.view(f"S{n_splits}").ravel()).cast(pl.String)


def _fetch_frame(openml_id: int, target: str | None = None) -> tuple[OpenMLDataset, pl.DataFrame]:
    """Return a dataset's rows, without the columns that OpenML marks as ids or ignored, unless one is the `target`."""

    def download() -> tuple[OpenMLDataset, pd.DataFrame | bytes]:
        dataset = openml.datasets.get_dataset(openml_id)
        if str(dataset.format).lower() == "sparse_arff":
            # The client cannot parse these under pandas 3, and would turn their classes into numbers.
            return dataset, _get_dataset_arff(dataset).read_bytes()
        return dataset, dataset.get_data(include_row_id=True, include_ignore_attribute=True)[0]

    dataset, data = _with_retries(download)
    if isinstance(data, bytes):
        frame = read_arff(Text.of(data, "utf-8"), "", ClassCount())
    else:
        frame = pl.DataFrame([_series(str(column), data[column]) for column in data.columns])
    unused = {dataset.row_id_attribute, *(dataset.ignore_attribute or [])} - {target}
    return dataset, pl.DataFrame([column for column in frame if column.name not in unused])


def _series(name: str, column: pd.Series) -> pl.Series:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.rename_categories(str)
    return pl.Series(name, column)


def _bounded_waits() -> AbstractContextManager[object]:
    """Patch a timeout into urllib3, since the OpenML client has no setting for one.

    The client's API calls and downloads all pass through the patched method.
    """
    urlopen = HTTPConnectionPool.urlopen

    def with_timeout(pool: HTTPConnectionPool, *arguments: Any, **options: Any) -> Any:
        options["timeout"] = STALL_SECONDS
        return urlopen(pool, *arguments, **options)

    return patch.object(HTTPConnectionPool, "urlopen", with_timeout)


def _with_retries[T](request: Callable[[], T]) -> T:
    logging.getLogger("openml").setLevel(logging.ERROR)
    # The client logs to the root logger too, which would otherwise install a terminal handler.
    if not logging.root.handlers:
        logging.root.addHandler(logging.NullHandler())
    users_cache = openml.config._root_cache_directory
    for pause in (*PAUSES, None):
        # The store is the cache. A fresh folder keeps a half-written download from being trusted.
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"), _bounded_waits():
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
        "OVERTUNE_DATASETS at a folder of <openml_id>.parquet files with a catalog.csv. For a cluster that cannot "
        "reach OpenML, run `overtune cluster upload STUDY` on a machine that can."
    )

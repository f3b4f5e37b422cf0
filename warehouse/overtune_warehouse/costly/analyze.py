"""Analyses the runs that have no analysis yet, in parallel. Each result is stored as it ends."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pyarrow as pa
from joblib import Parallel, delayed, parallel_config

from overtune_runner import parquet
from overtune_runner.data.staging import staged_table
from overtune_runner.data.table import Table
from overtune_runner.errors import OvertuneError
from overtune_runner.execution.scheduler import make_job
from overtune_runner.store import Store
from overtune_runner.study.plan import Run
from overtune_runner.study.spec import DatasetSpec
from overtune_runner.trace import predictions_key, read_predictions, read_trace, trace_key
from overtune_warehouse.analysed import SCHEMA, analysis_key, is_sound


@dataclass(frozen=True)
class Task:
    run: Run
    # With this, the task is nested resampling in that many outer folds.
    outer_folds: int | None = None

    @property
    def key(self) -> str:
        kind = f"nested-{self.outer_folds}" if self.outer_folds else self.run.group.predictions
        return analysis_key(kind, self.run.id)


def missing_tasks(store: Store, runs: list[Run], outer_folds: int | None) -> list[Task]:
    stored = store.versions("traces") | store.versions("predictions")
    finished = [run for run in runs if all(key in stored for key in (trace_key(run.id), predictions_key(run)) if key)]
    tasks = [Task(run, folds) for run in finished for folds in dict.fromkeys((None, outer_folds))]
    done = store.versions("analyses")
    return [task for task in tasks if task.key not in done or not is_sound(store, task.key)]


def analyse(store: Store, tasks: list[Task], jobs: int) -> Iterator[tuple[Task, str | None]]:
    """Yields each task as it ends, with what kept it from a result, if anything did."""
    with parallel_config("loky", inner_max_num_threads=1):
        work = (delayed(_carry_out)(store.location, task) for task in tasks)
        yield from Parallel(jobs, return_as="generator_unordered", batch_size=1)(work)


def _carry_out(location: str, task: Task) -> tuple[Task, str | None]:
    store = Store(location)
    try:
        with warnings.catch_warnings(action="ignore"):
            rows = [row | {"run_id": task.run.id} for row in _rows(store, task)]
    except parquet.CorruptFileError as error:
        return task, f"{error} `overtune run` redoes it."
    store.write(task.key, parquet.encode(pa.Table.from_pylist(rows, SCHEMA), {}))
    return task, None


def _rows(store: Store, task: Task) -> list[dict[str, Any]]:
    # Only the workers need scikit-learn.
    from overtune_warehouse.costly.findings import estimate_rows, nested_rows, selection_rows
    from overtune_warehouse.costly.stored_run import StoredRun

    table, trace = _table(store.location, task.run.group.dataset), read_trace(store, task.run.id)
    if trace is None or trace.trials["val_loss"].null_count == len(trace.trials):
        return []
    if trace.header["data_hash"] != table.info.content_hash:
        raise OvertuneError(f"The stored data is not what {task.run} used. Restore it, or use a new store.")
    run = StoredRun(make_job(task.run, table, store), trace, read_predictions(store, task.run) or {})
    if task.outer_folds:
        return list(nested_rows(run, task.outer_folds))
    return [*selection_rows(run), *estimate_rows(run)]


@lru_cache(maxsize=1)
def _table(location: str, dataset: DatasetSpec) -> Table:
    return staged_table(Store(location), dataset, offline=True)

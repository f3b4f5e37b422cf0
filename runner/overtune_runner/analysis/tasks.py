"""Analyses the runs that have no analysis yet, in parallel. Each result is stored as it ends."""

import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePath
from typing import Any

import pyarrow as pa
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import derive_seed
from overtune_runner.data.staging import staged_table
from overtune_runner.data.table import Table
from overtune_runner.execution.scheduler import make_job
from overtune_runner.storage import parquet
from overtune_runner.storage.analyses import (
    ANALYSIS_SCHEMA,
    EXPLANATION_SCHEMAS,
    analysis_key,
    blocks_of,
    explanation_key,
    read_table,
)
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import read_predictions, read_trace
from overtune_runner.study.dataset_spec import DatasetSpec
from overtune_runner.study.manifest import read_manifests
from overtune_runner.study.plan import Run


@dataclass(frozen=True)
class RunTask:
    run: Run
    # If this is set, the task is nested resampling with that many outer folds.
    outer_folds: int | None = None

    def __str__(self) -> str:
        return f"{self.run}{', nested' * bool(self.outer_folds)}"

    @property
    def key(self) -> str:
        kind = f"nested-{self.outer_folds}" if self.outer_folds else self.run.group.predictions
        return analysis_key(kind, self.run.id)

    def is_done(self, store: Store, listed: Collection[str]) -> bool:
        return self.key in listed and read_table(store, self.key, ANALYSIS_SCHEMA) is not None

    def compute(self, store: Store) -> None:
        rows = [row | {"run_id": self.run.id} for row in self._rows(store)]
        store.write(self.key, parquet.encode(pa.Table.from_pylist(rows, ANALYSIS_SCHEMA), {}))

    def _rows(self, store: Store) -> list[dict[str, Any]]:
        # Only the workers need scikit-learn.
        from overtune_runner.analysis.rows import estimate_rows, nested_rows, selection_rows
        from overtune_runner.analysis.stored_run import StoredRun

        table, trace = _table(store.location, self.run.group.dataset), read_trace(store, self.run.id)
        if trace is None or trace.trials["val_loss"].null_count == len(trace.trials):
            return []
        if trace.header["data_hash"] != table.info.content_hash:
            raise OvertuneError(f"The stored data is not what {self.run} used. Restore it, or use a new store.")
        run = StoredRun(
            make_job(self.run, table, store),
            trace,
            read_predictions(store, self.run.id, self.run.group.predictions) or {},
        )
        if self.outer_folds:
            return list(nested_rows(run, self.outer_folds))
        return [*selection_rows(run), *estimate_rows(run)]


@dataclass(frozen=True)
class ExplainTask:
    title: str
    run_ids: list[str]

    def __str__(self) -> str:
        return f"the parameters on {self.title}"

    @property
    def key(self) -> str:
        return explanation_key(self.run_ids, next(iter(EXPLANATION_SCHEMAS)))

    def is_done(self, store: Store, listed: Collection[str]) -> bool:
        keys = {explanation_key(self.run_ids, name): schema for name, schema in EXPLANATION_SCHEMAS.items()}
        return all(key in listed and read_table(store, key, schema) is not None for key, schema in keys.items())

    def compute(self, store: Store) -> None:
        from overtune_runner.analysis.explanations.trials import explain_runs

        tables = explain_runs([trace for run_id in sorted(self.run_ids) if (trace := read_trace(store, run_id))])
        for name, schema in EXPLANATION_SCHEMAS.items():
            table = pa.Table.from_pylist(tables.get(name, []), schema)
            store.write(explanation_key(self.run_ids, name), parquet.encode(table, {}))


Task = RunTask | ExplainTask


def explain_tasks(store: Store, planned: pa.Table) -> list[Task]:
    blocks = blocks_of(planned, {PurePath(key).stem for key in store.versions("traces")})
    return [
        ExplainTask(f"{b['dataset']} ({b['experiment']}, {b['resampling']})", b["run_ids"]) for b in blocks.to_dicts()
    ]


def tasks_of_shard(tasks: list[Task], index: int, count: int) -> list[Task]:
    """Return one of `count` shares. A task's share depends on nothing else, so shards may start at any time."""
    return [task for task in tasks if derive_seed(task.key) % count == index % count]


def pending_tasks(store: Store, tasks: list[Task]) -> list[Task]:
    listed = store.versions("analyses") | store.versions("explanations")
    return [task for task in tasks if not task.is_done(store, listed)]


def analyse(store: Store, tasks: list[Task], jobs: int) -> Iterator[tuple[Task, str | None]]:
    """Run the tasks in parallel, and yield each as it ends with its error message or None."""
    with parallel_config("loky", inner_max_num_threads=1):
        work = (delayed(_compute)(store.location, task) for task in tasks)
        yield from Parallel(jobs, return_as="generator_unordered", batch_size=1)(work)


def _compute(location: str, task: Task) -> tuple[Task, str | None]:
    try:
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            task.compute(_store(location))
    except parquet.CorruptFileError as error:
        return task, f"{error} `overtune run` redoes it."
    return task, None


@lru_cache(maxsize=1)
def _store(location: str) -> Store:
    return Store(location)


@lru_cache(maxsize=1)
def _table(location: str, dataset: DatasetSpec) -> Table:
    return staged_table(_store(location), dataset, offline=True)


def forget_analyses(store: Store, run_ids: set[str]) -> None:
    """Delete the stored analyses and explanations of these runs, which are about to be repeated."""
    stale = [key for key in store.versions("analyses") if PurePath(key).stem in run_ids]
    stored = {PurePath(key).stem for key in store.versions("traces")}
    for block in blocks_of(pa.concat_tables(manifest.runs for manifest in read_manifests(store)), stored)["run_ids"]:
        if run_ids.intersection(block):
            stale += [explanation_key(block.to_list(), table) for table in EXPLANATION_SCHEMAS]
    for key in stale:
        store.delete(key)

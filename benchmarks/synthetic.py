"""Stores of made-up traces in the real format, for measuring and testing the warehouse and the app."""

import json
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.spaces import build_space
from overtune_runner.core.dataset import DatasetInfo
from overtune_runner.core.metrics import METRICS, RECORDED_METRICS, default_metric
from overtune_runner.core.types import Array, Task
from overtune_runner.optimizers.base import Proposal
from overtune_runner.storage import parquet
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import SCHEMA, trace_key
from overtune_runner.study.manifest import write_manifest
from overtune_runner.study.plan import Run, distinct_runs
from overtune_runner.study.published import published_datasets
from overtune_runner.study.spec import Study

# Gives a run's validation and test losses, with NaN for a failure, or None to leave the run out.
LossMaker = Callable[[Run], tuple[Array, Array] | None]


def drifting_losses(run: Run) -> tuple[Array, Array]:
    """All optimizers but `random` fit the validation rows better as they go."""
    random, n = np.random.default_rng(int(run.id, 16)), run.group.experiment.iterations
    true_loss = 0.2 + random.exponential(0.05, n)
    drift = np.linspace(0, 0.02, n) * (run.group.optimizer.name != "random")
    val, test = true_loss + random.normal(0, 0.02, n) - drift, true_loss + random.normal(0, 0.005, n)
    val[random.random(n) < 0.01] = np.nan
    if dataset_info(run.group.dataset.openml).task == "regression":
        return val * 100, test * 100
    return np.round(val * 500) / 500, np.round(test * 5000) / 5000


def fill_store(store: Store, study: Study, losses: LossMaker = drifting_losses) -> None:
    """The study's datasets must be among the thesis's, whose task and size are known."""
    write_manifest(store, study, {key: dataset_info(spec.openml) for key, spec in study.datasets.items()})
    write_traces(store, distinct_runs(study), losses)


def write_traces(store: Store, runs: Iterable[Run], losses: LossMaker = drifting_losses, n_configs: int = 2000) -> None:
    """Trials draw from `n_configs` configurations. With few, a warehouse compresses better than a real one."""
    for run in runs:
        if made := losses(run):
            store.write(trace_key(run.id), _trace(run, *made, _configs(n_configs)))


def copied_trace(folder: Path, run: Run, made_repetitions: int) -> bytes:
    """An earlier repetition's trace under this run's id, which is far quicker than making one."""
    original = Run(run.group, (run.repetition - 1) % made_repetitions + 1)
    return (folder / trace_key(original.id)).read_bytes().replace(original.id.encode(), run.id.encode())


@cache
def dataset_info(openml_id: int | None) -> DatasetInfo:
    facts = published_datasets()[openml_id or 0]
    task: Task = facts["task"]  # type: ignore[assignment]
    columns, classes = (list(map(str, range(int(facts[key] or 0)))) for key in ("columns_with_target", "classes"))
    return DatasetInfo(facts["name"], task, "y", int(facts["rows"]), columns[1:], [], classes, "made up", [])


@cache
def _configs(count: int) -> pa.Table:
    space = build_space("binary")
    space.seed(0)
    configs = [Proposal.of(drawn, "").config for drawn in space.sample_configuration(count)]
    texts = [json.dumps(config, separators=(",", ":")) for config in configs]
    return pa.table({"learner": [config["learner"] for config in configs], "config": texts})


def _trace(run: Run, val: Array, test: Array, pool: pa.Table) -> bytes:
    group, n, failed = run.group, len(val), np.isnan(val)
    info, random = dataset_info(group.dataset.openml), np.random.default_rng(int(run.id, 16))
    configs = pool.take(random.integers(len(pool), size=n))
    losses = {"train": val / 2, "val": val, "test": np.where(failed, np.nan, test)}
    columns = {
        "iteration": np.arange(1, n + 1),
        "learner": configs["learner"],
        "config": configs["config"],
        "origin": ["random"] * n,
        "status": np.where(failed, "error", "ok"),
        "error": pa.array(np.full(n, "ValueError: made up"), mask=~failed),
        "told_loss": np.nan_to_num(val, nan=1),
        **{name: random.exponential(0.1, n) for name in SCHEMA.names if name.endswith("_seconds")},
    }
    for part, values in losses.items():
        columns[f"{part}_loss"] = stored = pa.array(values, from_pandas=True)
        columns[f"{part}_fold_losses"] = pa.ListArray.from_arrays(np.arange(n + 1), stored)
        for position, (name, metric) in enumerate(METRICS.items()):
            # As in a real run, which records the costlier metrics only if it optimizes them.
            if name in RECORDED_METRICS and metric.for_regression == (info.task == "regression"):
                columns[f"{part}_{name}_loss"] = pa.array(values * (1 + position / 7), from_pandas=True)
    table = pa.table({field.name: columns.get(field.name, pa.nulls(n)) for field in SCHEMA}).cast(SCHEMA)
    sizes, cv = group.resampling.sizes(info.n_rows), group.resampling.name == "cv"
    header = {
        "run_id": run.id, "settings": group.settings, "repetition": run.repetition, "run_seed": run.seed,
        "task": info.task, "metric": group.experiment.metric or default_metric(info.task),
        "data_hash": info.content_hash,
        "n_train": sizes.train, "n_val": sizes.val + sizes.train * cv, "n_test": sizes.test,
        "stop_reason": "budget" if n == group.experiment.iterations else "space exhausted", "limit_fired": False,
        "constant_loss": 50.0 if info.task == "regression" else 0.5, "cpu_seconds": 10.0,
        "reused_iterations": [], "versions": {},
    }  # fmt: skip
    return parquet.encode(table, header)

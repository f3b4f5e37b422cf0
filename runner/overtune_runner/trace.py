"""A run's stored form. docs/store.md describes the format, which later releases must keep reading."""

import json
import platform
from collections.abc import Container
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa

from overtune_runner import parquet
from overtune_runner.aliases import Array
from overtune_runner.execution.messages import Finished, Job
from overtune_runner.metrics import METRICS
from overtune_runner.store import Store
from overtune_runner.study.plan import Run
from overtune_runner.trial import Trial

PARTS = ("train", "val", "test")
STAGES = ("preprocess", "fit", "predict")
LIBRARIES = ("overtune", "scikit-learn", "smac", "ConfigSpace", "numpy", "scipy", "numba", "optuna")
SCHEMA = pa.schema(
    {
        "iteration": pa.int32(),
        **dict.fromkeys(("learner", "config", "origin", "status", "error"), pa.string()),
        **{f"{part}_loss": pa.float64() for part in (*PARTS, "told")},
        **{f"{part}_fold_losses": pa.list_(pa.float64()) for part in PARTS},
        **{f"{part}_{metric}_loss": pa.float64() for part in ("val", "test") for metric in METRICS},
        "fits": pa.int32(),
        "fidelity": pa.float64(),
        **{f"{part}_objectives": pa.list_(pa.float64()) for part in ("val", "test")},
        **{f"{stage}_seconds": pa.float32() for stage in ("propose", *STAGES)},
    }
)


@dataclass(frozen=True)
class Trace:
    header: dict[str, Any]
    trials: pa.Table


def trace_key(run_id: str) -> str:
    return f"traces/{run_id}.parquet"


def predictions_key(run: Run) -> str | None:
    kind = run.group.predictions
    return None if kind == "none" else f"predictions/{kind}/{run.id}.parquet"


def is_stored(run: Run, listed: Container[str]) -> bool:
    """Whether all of the run's files are among those keys."""
    return all(key in listed for key in (trace_key(run.id), predictions_key(run)) if key)


def crash_key(run_id: str) -> str:
    return f"crashes/{run_id}.txt"


def read_trace(store: Store, run_id: str, columns: list[str] | None = None) -> Trace | None:
    if (content := store.read(trace_key(run_id))) is None:
        return None
    trials, header = parquet.decode(content, f"{store}/{trace_key(run_id)}", columns)
    return Trace(header, with_columns(trials, SCHEMA.names if columns is None else columns))


def with_columns(trials: pa.Table, names: list[str]) -> pa.Table:
    """A column that was added after the trials were written is null."""
    for name in sorted(set(names).difference(trials.schema.names)):
        trials = trials.append_column(SCHEMA.field(name), pa.nulls(len(trials), SCHEMA.field(name).type))
    return trials


def read_predictions(store: Store, run: Run) -> dict[int, Array] | None:
    """Each trial's values in one flat array, by iteration. None if the store lacks what the run should keep."""
    if (key := predictions_key(run)) is None:
        return {}
    if (content := store.read(key)) is None:
        return None
    table, _ = parquet.decode(content, f"{store}/{key}")
    return {i: row.values.to_numpy() for i, row in zip(table["iteration"].to_pylist(), table["values"], strict=True)}


def trials_table(trials: list[Trial]) -> pa.Table:
    return pa.Table.from_pylist(list(map(_row, trials)), SCHEMA)


def write_trace(store: Store, run: Run, job: Job, finished: Finished) -> None:
    info, trials = job.sample.info, finished.trials
    header = {
        "run_id": run.id,
        "settings": run.group.settings,
        "repetition": run.repetition,
        "run_seed": run.seed,
        "task": info.task,
        "metric": job.scorer.metric,
        "data_hash": info.content_hash,
        "n_train": len(job.folds[0].train) or None,
        "n_val": len(np.unique(job.validated_rows)) or None,
        "n_test": len(job.sample.test) or None,
        "stop_reason": finished.stop_reason,
        "limit_fired": finished.ran_out_of_time
        or any(t.outcome.failure and t.outcome.failure.status != "error" for t in trials),
        "constant_loss": finished.constant_loss,
        "cpu_seconds": finished.cpu_seconds,
        "reused_iterations": finished.reused_iterations,
        "versions": library_versions(),
    } | ({"space": finished.space} if finished.space else {})
    # The trace goes last: a run that has one is complete.
    if key := predictions_key(run):
        store.write(key, parquet.encode(_predictions(job, trials), {"run_id": run.id, "classes": info.classes}))
    store.write(trace_key(run.id), parquet.encode(trials_table(trials), header))


def write_crash(store: Store, run: Run, traceback: str) -> None:
    store.write(crash_key(run.id), traceback.encode())


def read_crash(store: Store, run_id: str) -> str:
    """The last line of the run's traceback."""
    return (store.read(crash_key(run_id)) or b"").decode().strip().rpartition("\n")[2]


def _row(trial: Trial) -> dict[str, Any]:
    outcome = trial.outcome
    row = {
        "iteration": trial.iteration,
        "learner": str(trial.config["learner"]) if "learner" in trial.config else None,
        "config": json.dumps(trial.config, separators=(",", ":")),
        "origin": trial.origin,
        "status": outcome.status,
        "error": outcome.failure and ("On the test rows: " if outcome.val else "") + outcome.failure.message,
        "fits": outcome.fits,
        "fidelity": trial.fidelity,
        "told_loss": trial.told_loss,
        "propose_seconds": trial.propose_seconds,
        **{f"{stage}_seconds": seconds for stage, seconds in outcome.seconds.items()},
    }
    for part in PARTS:
        if losses := getattr(outcome, part):
            row |= {f"{part}_loss": losses.mean, f"{part}_fold_losses": losses.by_fold}
            row[f"{part}_objectives"] = losses.objectives or None
            row |= {f"{part}_{name}_loss": loss for name, loss in losses.by_metric.items() if np.isfinite(loss)}
    if outcome.combined_loss is not None:
        row["val_loss"] = outcome.combined_loss
    return row


def _predictions(job: Job, trials: list[Trial]) -> pa.Table:
    """One row per trial, after a row 0 that holds the true targets."""
    kept = {t.iteration: t.outcome.predictions.ravel() for t in trials if t.outcome.predictions is not None}
    truth = job.sample.pool.y[job.validated_rows]
    labels = job.sample.info.classes and job.group.predictions == "labels"
    values = [truth.astype(np.int16 if labels else np.float32), *kept.values()]
    return pa.table({"iteration": pa.array([0, *kept], pa.int32()), "values": values})


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{library: version(library) for library in LIBRARIES}}

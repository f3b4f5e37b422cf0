"""Writes a run that has ended into the store."""

import numpy as np
import pyarrow as pa

from overtune_runner.core.trial import Trial
from overtune_runner.core.versions import library_versions
from overtune_runner.execution.messages import Crashed, Finished, Job
from overtune_runner.storage import parquet
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import crash_key, predictions_key, trace_key, trials_table
from overtune_runner.study.plan import Run


def write_crash(store: Store, run: Run, crash: Crashed) -> None:
    store.write(crash_key(run.id), f"{crash.details}\n{crash.cause}".strip().encode())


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
        or any(failure.status != "error" for trial in trials for failure in trial.failures),
        "constant_loss": finished.constant_loss,
        "cpu_seconds": finished.cpu_seconds,
        "reused_iterations": finished.reused_iterations,
        "versions": library_versions() | finished.extra_versions,
    } | ({"space": finished.space} if finished.space else {})
    # The trace goes last: a run that has one is complete.
    if key := predictions_key(run.id, run.group.predictions):
        store.write(key, parquet.encode(_predictions(job, trials), {"run_id": run.id, "classes": info.classes}))
    store.write(trace_key(run.id), parquet.encode(trials_table(trials), header))


def _predictions(job: Job, trials: list[Trial]) -> pa.Table:
    """Return a table with one row of predictions per trial, after a row 0 that holds the true targets."""
    kept = {t.iteration: t.outcome.predictions.ravel() for t in trials if t.outcome.predictions is not None}
    truth = job.sample.pool.y[job.validated_rows]
    labels = job.sample.info.classes and job.group.predictions == "labels"
    values = [truth.astype(np.int16 if labels else np.float32), *kept.values()]
    return pa.table({"iteration": pa.array([0, *kept], pa.int32()), "values": values})

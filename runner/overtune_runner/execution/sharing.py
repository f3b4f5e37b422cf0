"""Runs of one repetition share their split and seeds, so `bo-tho` need not refit `bo`'s initial design."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from overtune_runner import parquet
from overtune_runner.aliases import Array
from overtune_runner.execution.messages import Job
from overtune_runner.metrics import METRICS
from overtune_runner.store import Store
from overtune_runner.study.plan import Run
from overtune_runner.trace import PARTS, STAGES, library_versions, read_predictions, read_trace
from overtune_runner.trial import Losses, Outcome


def with_shared_trials(job: Job, run: Run, store: Store) -> Job:
    """Only saves time: without the sibling's trace, the same trials give the same losses."""
    if run.group.sibling is None:
        return job
    sibling = Run(replace(run.group, optimizer=run.group.sibling), run.repetition)
    with suppress(parquet.CorruptFileError):
        trace, predictions = read_trace(store, sibling.id), read_predictions(store, sibling)
        same = {"versions": library_versions(), "data_hash": job.sample.info.content_hash}
        if trace and predictions is not None and same.items() <= trace.header.items():
            shared = {
                row["iteration"]: (
                    json.loads(row["config"]),
                    _outcome(row, predictions.get(row["iteration"])),
                )
                for row in trace.trials.to_pylist()
                if row["error"] is None and row["fidelity"] in (1, None)
            }
            return replace(job, shared=shared)
    return job


def _outcome(row: dict[str, Any], predictions: Array | None) -> Outcome:
    train, val, test = (
        Losses(
            row[f"{part}_fold_losses"],
            {metric: loss for metric in METRICS if (loss := row.get(f"{part}_{metric}_loss")) is not None},
        )
        for part in PARTS
    )
    seconds = {stage: row[f"{stage}_seconds"] for stage in STAGES}
    return Outcome(train, val, test, fits=len(val.by_fold), predictions=predictions, seconds=seconds)

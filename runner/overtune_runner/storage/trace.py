"""A run's stored form. docs/store.md describes the format, which later releases must keep reading."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from overtune_runner.core.metrics import METRICS
from overtune_runner.core.trial import Trial
from overtune_runner.core.types import Array, PredictionKind
from overtune_runner.storage import parquet
from overtune_runner.storage.store import Store

PARTS = ("train", "val", "test")
STAGES = ("preprocess", "fit", "predict")
SCHEMA = pa.schema(
    {
        "iteration": pa.int32(),
        **dict.fromkeys(("learner", "config", "origin", "status", "error", "error_type"), pa.string()),
        **{f"{part}_loss": pa.float64() for part in (*PARTS, "told")},
        **{f"{part}_fold_losses": pa.list_(pa.float64()) for part in PARTS},
        **{f"{part}_{metric}_loss": pa.float64() for part in ("val", "test") for metric in METRICS},
        "refit_test_loss": pa.float64(),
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


def predictions_key(run_id: str, kind: PredictionKind) -> str | None:
    return None if kind == "none" else f"predictions/{kind}/{run_id}.parquet"


def crash_key(run_id: str) -> str:
    return f"crashes/{run_id}.txt"


def read_trace(store: Store, run_id: str, columns: list[str] | None = None) -> Trace | None:
    if (content := store.read(trace_key(run_id))) is None:
        return None
    trials, header = parquet.decode(content, f"{store}/{trace_key(run_id)}", columns)
    return Trace(header, with_columns(trials, SCHEMA.names if columns is None else columns))


def with_columns(trials: pa.Table, names: list[str]) -> pa.Table:
    """Add any of the named columns that older trials lack, filled with nulls."""
    for name in sorted(set(names).difference(trials.schema.names)):
        trials = trials.append_column(SCHEMA.field(name), pa.nulls(len(trials), SCHEMA.field(name).type))
    return trials


def read_predictions(store: Store, run_id: str, kind: PredictionKind) -> dict[int, Array] | None:
    """Return each trial's predictions as a flat array, by iteration, or None if their file is missing."""
    if (key := predictions_key(run_id, kind)) is None:
        return {}
    if (content := store.read(key)) is None:
        return None
    table, _ = parquet.decode(content, f"{store}/{key}")
    return {i: row.values.to_numpy() for i, row in zip(table["iteration"].to_pylist(), table["values"], strict=True)}


def trials_table(trials: list[Trial]) -> pa.Table:
    return pa.Table.from_pylist(list(map(_row, trials)), SCHEMA)


def read_crash(store: Store, run_id: str) -> str:
    """Return the cause of a run's crash, which is the last line of its file."""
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
        "error_type": outcome.failure and outcome.failure.error_type,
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
    if trial.refit and trial.refit.test:
        row["refit_test_loss"] = trial.refit.test.mean
    elif trial.refit and (failure := trial.refit.failure) and not outcome.failure:
        row |= {"error": f"In the refit: {failure.message}", "error_type": failure.error_type}
    if outcome.combined_loss is not None:
        row["val_loss"] = outcome.combined_loss
    return row

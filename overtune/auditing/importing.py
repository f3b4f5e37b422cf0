"""Puts audited searches into a store, as a study that the warehouse and the app open."""

import json
from itertools import chain, count
from typing import Any

import pyarrow as pa

from overtune.auditing.searches import ForeignTrial, Scale, Search
from overtune.auditing.verdict import Audit
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import digest
from overtune_runner.core.metrics import METRICS, UNKNOWN_METRIC
from overtune_runner.storage import parquet
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import SCHEMA, read_trace, trace_key
from overtune_runner.storage.verdicts import with_verdict
from overtune_runner.study import manifest

IMPORTED = "imported"
NO_SCORE = "The tool recorded no score."


def import_searches(store: Store, name: str, audited: list[tuple[Search, Audit]], folder: str) -> list[str]:
    """Add the searches to the study `name` and return their titles in it.

    A title includes `folder` if another search already has the plain name.
    """
    earlier, titles = manifest.stored_manifest(store, name), []
    if earlier and (earlier.study or earlier.source):
        raise OvertuneError(f"{store} has a study named {name!r} that `audit` did not make. Give another --name.")
    listed = {(row["dataset"], row["optimizer"]): row for row in (earlier.runs.to_pylist() if earlier else [])}
    for search, audit in audited:
        top = max(trial.budget for trial in search.trials)
        rows = [_row(number, trial, audit.scale, top) for number, trial in enumerate(search.trials, 1)]
        run_id, metric = (
            digest(IMPORTED, search.name, audit.metric, audit.val_size, rows),
            audit.metric or UNKNOWN_METRIC,
        )
        task = "regression" if audit.metric and METRICS[audit.metric].for_regression else "unknown"
        settings = {"optimizer": {"name": search.tool}, "resampling": {"name": IMPORTED}, "iterations": len(rows)}
        header = {"run_id": run_id, "settings": settings, "task": task, "metric": metric, "n_val": audit.val_size}
        header |= {"stop_reason": "its own tool", "limit_fired": False, "versions": {}}
        header = with_verdict(header, audit.verdict)
        store.write(trace_key(run_id), parquet.encode(pa.Table.from_pylist(rows, SCHEMA), header))
        # A search replaces only an earlier state of itself.
        choices = chain([search.name, f"{search.name} ({folder})"], (f"{search.name} ({folder} {n})" for n in count(2)))
        title = next(one for one in choices if _continues(rows, store, listed.get((one, search.tool))))
        titles.append(title)
        listed[title, search.tool] = {
            "run_id": run_id,
            "study": name,
            "experiment": search.tool,
            "dataset": title,
            "dataset_key": run_id,
            "task": task,
            "optimizer": search.tool,
            "resampling": IMPORTED,
            "metric": metric,
            "repetition": 1,
        }
    manifest.store_manifest(
        store, manifest.Manifest(None, pa.Table.from_pylist(list(listed.values()), manifest.SCHEMA))
    )
    return titles


def _continues(rows: list[dict[str, Any]], store: Store, listed: dict[str, Any] | None) -> bool:
    """Return whether these trials include all trials of the listed search, or no search is listed."""
    if listed is None or (trace := read_trace(store, listed["run_id"], ["config", "val_loss"])) is None:
        return True
    return {tuple(row.values()) for row in trace.trials.to_pylist()} <= {
        (row["config"], row.get("val_loss")) for row in rows
    }


def _row(number: int, trial: ForeignTrial, scale: Scale, top_budget: float) -> dict[str, Any]:
    row = {
        "iteration": number,
        "config": json.dumps(trial.config, separators=(",", ":"), default=str),
        "origin": IMPORTED,
        "fidelity": trial.budget / top_budget,
    }
    if not trial.succeeded:
        status = "error" if trial.status == "ok" else trial.status
        return row | {"status": status, "error": None if status == "stopped" else NO_SCORE}
    by_fold = trial.folds and list(map(scale.loss, trial.folds))
    losses = {"val_loss": scale.loss(trial.value), "test_loss": scale.loss(trial.test), "val_fold_losses": by_fold}
    return row | losses | {"status": "ok"}

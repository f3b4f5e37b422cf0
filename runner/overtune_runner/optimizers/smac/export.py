"""Export runs as SMAC's output folders, for tools such as DeepCAVE."""

import json
import re
from pathlib import Path
from typing import Any

import polars as pl
from ConfigSpace import Configuration
from smac import Scenario
from smac.runhistory import RunHistory, StatusType

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.incumbents import TIER
from overtune_runner.space.models import space_of_trace
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import STAGES, Trace, read_trace
from overtune_runner.study.manifest import Manifest

# SMAC has no status for a trial that racing stopped.
STATUSES = {"ok": StatusType.SUCCESS, "error": StatusType.CRASHED, "memory": StatusType.MEMORYOUT}


def export_smac(store: Store, manifest: Manifest, out: Path) -> int:
    """Write out/GROUP/REPETITION for each stored run, and return the number of runs."""
    if manifest.study is None:
        raise OvertuneError(f"{manifest.name} was imported, so its search space is not known.")
    folders: dict[tuple[str, ...], str] = {}
    written = 0
    for run in manifest.runs.to_pylist():
        if trace := read_trace(store, run["run_id"]):
            keys = tuple(run[key] for key in ("experiment", "dataset", "optimizer", "resampling"))
            # Folders are numbered, as two names may differ only in characters that a folder cannot have.
            name = folders.setdefault(keys, re.sub(r"[^\w-]+", "-", f"{len(folders) + 1}_{'_'.join(keys)}")[:100])
            _write_run(trace, out, name, run["repetition"])
            written += 1
    if not written:
        raise OvertuneError(f"{store} holds no whole trace of {manifest.name}.")
    return written


def _write_run(trace: Trace, out: Path, name: str, repetition: int) -> None:
    space = space_of_trace(trace.header)
    trials, history, clock = pl.DataFrame(trace.trials).with_columns(tier=TIER), RunHistory(), 0.0
    has_budgets = trials["tier"].n_unique() > 1
    for trial in trials.iter_rows(named=True):
        seconds = sum(trial[f"{stage}_seconds"] for stage in STAGES)
        extra: dict[str, Any] = {
            key: trial[key] for key in ("iteration", "status", "train_loss", "test_loss", "val_fold_losses")
        }
        history.add(
            Configuration(space, json.loads(trial["config"]), origin=trial["origin"]),
            cost=float("inf") if trial["val_loss"] is None else trial["val_loss"],
            time=seconds,
            cpu_time=seconds,
            status=STATUSES.get(trial["status"], StatusType.TIMEOUT),
            seed=0,
            budget=trial["tier"] if has_budgets else None,
            starttime=clock,
            endtime=(clock := clock + seconds + trial["propose_seconds"]),
            additional_info=extra,
        )
    scenario = Scenario(
        space, name=name, output_directory=out, deterministic=True, n_trials=len(trials), seed=repetition
    )
    scenario._set_meta({"run_id": trace.header["run_id"], "settings": trace.header["settings"]})
    scenario.save()
    history.save(scenario.output_directory / "runhistory.json")

"""A study's compact results. An export is itself a store, so `build`, `sql` and `app` open it."""

import json
from collections import Counter

import polars as pl
import yaml

from overtune_runner.errors import OvertuneError
from overtune_runner.store import Store
from overtune_runner.study.manifest import Manifest, store_manifest
from overtune_runner.trace import Trace
from overtune_warehouse.ingest import TRIAL_SCHEMA
from overtune_warehouse.sources import Traces, write_pack

KEPT = ["iteration", "learner", "config", "origin", "status", "error", "train_loss", "val_loss", "test_loss"]


def export_study(store: Store, manifest: Manifest, out: Store) -> int:
    """Returns the number of runs. It holds no row of any dataset."""
    traces = Traces(store)
    run_ids = [run_id for run_id in dict.fromkeys(manifest.runs["run_id"].to_pylist()) if traces.version(run_id)]
    compact = [_compact(trace) for batch in traces.batches(run_ids) for _, trace in batch]
    if traces.damaged:
        raise OvertuneError(f"{next(iter(traces.damaged.values()))} `overtune run` redoes it.")
    if not compact:
        raise OvertuneError(f"{store} holds no run of {manifest.study.name}.")
    write_pack(out, "results", compact)
    store_manifest(out, manifest)
    study = manifest.study.portable(defaults=False)
    out.write(
        "study.yaml",
        yaml.safe_dump(study, sort_keys=False, allow_unicode=True, default_flow_style=None).encode(),
    )
    versions = Counter(json.dumps(trace.header["versions"]) for trace in compact)
    out.write(
        "versions.json",
        json.dumps([json.loads(v) | {"runs": n} for v, n in versions.items()], indent=1).encode(),
    )
    return len(compact)


def _compact(trace: Trace) -> Trace:
    loss = pl.col("val_loss")
    becomes_incumbent = loss < loss.fill_null(float("inf")).cum_min().shift(fill_value=float("inf"))
    trials = pl.DataFrame(trace.trials.select(KEPT)).with_columns(config=pl.when(becomes_incumbent).then("config"))
    return Trace(trace.header, trials.to_arrow().cast(TRIAL_SCHEMA.empty_table().select(KEPT).schema))

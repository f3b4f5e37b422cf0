"""A study's compact results. An export is itself a store, so `build`, `sql` and `app` open it."""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import PurePath

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import yaml

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import digest
from overtune_runner.core.incumbents import with_incumbents
from overtune_runner.storage import parquet
from overtune_runner.storage.analyses import (
    ANALYSIS_SCHEMA,
    EXPLANATION_SCHEMAS,
    analysis_key,
    blocks_of,
    explanation_key,
    read_table,
)
from overtune_runner.storage.packs import write_pack
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import Trace, crash_key, read_crash
from overtune_runner.study.manifest import Manifest, store_manifest
from overtune_runner.study.spec import Study
from overtune_warehouse.build.ingest import TRIAL_SCHEMA, make_batch
from overtune_warehouse.build.traces import Traces

KEPT = [
    "val_objectives", "test_objectives", "fits", "fidelity", "iteration", "learner", "config", "origin", "status",
    "error", "error_type", "train_loss", "val_loss", "test_loss", "refit_test_loss",
]  # fmt: skip


def export_study(store: Store, manifest: Manifest, out: Store) -> int:
    """Write a study's export and return its number of runs. The export holds no cell of any dataset."""
    traces = Traces(store)
    run_ids = [run_id for run_id in dict.fromkeys(manifest.runs["run_id"].to_pylist()) if traces.version(run_id)]
    compact = []
    for batch in traces.batches(run_ids):
        luck = dict(make_batch(batch)[1].select("run_id", "split_luck").rows())
        compact += [_compact(trace, luck[trace.header["run_id"]]) for _, trace in batch]
    if traces.damaged:
        raise OvertuneError(f"{next(iter(traces.damaged.values()))} `overtune run` redoes it.")
    if not compact:
        raise OvertuneError(f"{store} holds no run of {manifest.name}.")
    # The pack is named after the study, so that several exports can be copied into one store.
    write_pack(out, name := digest(manifest.name), compact)
    _pack_analyses(store, run_ids, out, name)
    _copy_explanations(store, manifest, set(run_ids), out)
    store_manifest(out, replace(manifest, source=None))
    if manifest.study:
        _write_study(store, manifest.study, out)
    crashes = store.versions("crashes")
    for run_id in set(manifest.runs["run_id"].to_pylist()).difference(run_ids):
        if crash_key(run_id) in crashes:
            # Only the cause is exported, as the traceback would publish local paths and the user's code.
            out.write(crash_key(run_id), read_crash(store, run_id).encode())
    versions = Counter(json.dumps(trace.header["versions"]) for trace in compact)
    out.write(
        "versions.json", json.dumps([json.loads(v) | {"runs": n} for v, n in versions.items()], indent=1).encode()
    )
    return len(compact)


def _write_study(store: Store, study: Study, out: Store) -> None:
    files = {(PurePath(file.path).name, file.sha256): file for file in study.files}
    uses = Counter(["study.yaml", "versions.json", *(name for name, _ in files)])
    # Files that share a name each get a folder.
    paths = {(name, sha256): name if uses[name] == 1 else f"{sha256[:8]}/{name}" for name, sha256 in files}
    for key, file in files.items():
        out.write(paths[key], file.read(store))
    settings = study.portable(defaults=False, paths=paths)
    out.write(
        "study.yaml", yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None).encode()
    )


def _compact(trace: Trace, split_luck: float | None) -> Trace:
    header = {
        "propose_seconds": pc.sum(trace.trials["propose_seconds"]).as_py(),
        "split_luck": split_luck,
    } | trace.header
    trials = with_incumbents(pl.DataFrame(trace.trials.select(KEPT)))
    trials = trials.with_columns(config=pl.when(pl.col("incumbent") == pl.col("iteration")).then("config"))
    # A learner's error can quote the rows that it was given, so only its type is published.
    trials = trials.with_columns(error=pl.when(pl.col("error").is_not_null()).then(pl.coalesce("error_type", "status")))
    return Trace(header, trials.select(KEPT).to_arrow().cast(TRIAL_SCHEMA.empty_table().select(KEPT).schema))


def _pack_analyses(store: Store, run_ids: list[str], out: Store, name: str) -> None:
    by_kind, wanted = defaultdict(list), pc.field("run_id").isin(run_ids)
    for key in sorted(store.versions("analyses")):
        if (table := read_table(store, key, ANALYSIS_SCHEMA)) is not None:
            by_kind[key.split("/")[1]].append(table.filter(wanted))
    for kind, tables in by_kind.items():
        if len(packed := pa.concat_tables(tables).combine_chunks()):
            out.write(analysis_key(kind, name), parquet.encode(packed, {}, level=19))


def _copy_explanations(store: Store, manifest: Manifest, stored: set[str], out: Store) -> None:
    for run_ids in blocks_of(manifest.runs, stored)["run_ids"].to_list():
        for name, schema in EXPLANATION_SCHEMAS.items():
            if table := read_table(store, key := explanation_key(run_ids, name), schema):
                out.write(key, parquet.encode(table, {}, level=19))

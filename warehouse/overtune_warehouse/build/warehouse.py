"""Builds the warehouse: extends a copy of the last one, then swaps it in."""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa

from overtune_runner.core.errors import OvertuneError, UnavailableError, from_os_error
from overtune_runner.core.ids import digest
from overtune_runner.storage.analyses import blocks_of
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import crash_key, read_crash
from overtune_runner.study.manifest import Manifest, read_manifests
from overtune_warehouse import models
from overtune_warehouse.build.ingest import make_batch
from overtune_warehouse.build.load_analyses import load_analyses, load_explanations
from overtune_warehouse.build.traces import Traces
from overtune_warehouse.keeping import (
    WAREHOUSE_KEY,
    NoWarehouseError,
    current_build,
    remove_superseded,
    swap_in,
    warehouse_file,
)
from overtune_warehouse.reading import attach

MEMORY_LIMIT = "2GB"
MAX_ATTEMPTS = 5
ABANDONED_SECONDS = 86_400
INPUTS = ("studies", "traces", "packs", "crashes", "analyses", "explanations")
RECORD = """
    CREATE OR REPLACE TABLE internal.build AS SELECT ? AS fingerprint, ? AS inputs, ? AS runs, ?::VARCHAR[] AS warnings
"""


@dataclass(frozen=True)
class BuildReport:
    runs: int
    added_runs: int
    warnings: list[str]


def build_warehouse(store: Store) -> BuildReport:
    for _ in range(MAX_ATTEMPTS):
        # Read before anything else. If another build lands meanwhile, ours may be the older, and starts over.
        last = current_build(store)
        listed = {folder: store.versions(folder) for folder in INPUTS}
        inputs = digest(models.fingerprint(), listed)
        if last and (report := _last_report(store, inputs)):
            return report
        manifests = read_manifests(store)
        with _workspace(store) as folder:
            file = folder / WAREHOUSE_KEY
            with suppress(NoWarehouseError):
                shutil.copyfile(warehouse_file(store), file)
            try:
                with _open_for_update(file) as db:
                    report = _update(db, store, listed, manifests)
                    built = [models.fingerprint(), inputs, report.runs, report.warnings]
                    db.execute(RECORD, built)
                    # Closing would do it too, but says nothing if the disk is full.
                    db.execute("CHECKPOINT")
            except (duckdb.OperationalError, duckdb.FatalException) as error:
                raise UnavailableError(f"Cannot build the warehouse: {error}") from None
            if swap_in(store, file, last):
                return replace(report, warnings=report.warnings + remove_superseded(store, last))
    raise UnavailableError(f"Other builds keep replacing the warehouse of {store}. Try again when they are done.")


def _last_report(store: Store, inputs: str) -> BuildReport | None:
    """That of the current warehouse, if this release built it from these very files."""
    with suppress(NoWarehouseError, duckdb.Error), attach(warehouse_file(store)) as db:
        found = db.execute("SELECT runs, 0, warnings FROM internal.build WHERE inputs = ?", [inputs]).fetchone()
        return BuildReport(*found) if found else None
    return None


@contextmanager
def _workspace(store: Store) -> Iterator[Path]:
    """Inside a local store, so that the swap is a rename."""
    try:
        for left_behind in store.folder.glob(".build-*") if store.folder else ():
            if time.time() - left_behind.stat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(left_behind, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=".build-", dir=store.folder) as folder:
            yield Path(folder)
    except OSError as error:
        raise from_os_error(f"Cannot build the warehouse in {store}", error) from None


def _open_for_update(file: Path) -> duckdb.DuckDBPyConnection:
    """The file as it is if this release built it, and otherwise an empty one."""
    try:
        with duckdb.connect(file) as db:
            schemas = {name for (name,) in db.sql("SELECT schema_name FROM duckdb_tables()").fetchall()}
            if schemas and "internal" not in schemas:
                raise OvertuneError(
                    f"The store has a {WAREHOUSE_KEY} that overtune did not build. Use another --store."
                )
            current = db.execute("SELECT fingerprint FROM internal.build").fetchone() == (models.fingerprint(),)
    except duckdb.Error:
        current = False
    if not current:
        file.unlink(missing_ok=True)
    db = duckdb.connect(file, config={"memory_limit": MEMORY_LIMIT})
    db.execute("SET enable_progress_bar = false")
    if not current:
        no_trials, no_runs = make_batch([])
        db.execute("CREATE SCHEMA internal")
        trials = db.from_arrow(no_trials.to_arrow())
        # Configurations are most of the file, and zstd stores them in a third of the default's space.
        columns = (
            f"{name} {kind}" + " USING COMPRESSION zstd" * (name == "config")
            for name, kind in zip(trials.columns, trials.types, strict=True)
        )
        db.execute(f"CREATE TABLE trials ({', '.join(columns)})")
        db.from_arrow(no_runs.to_arrow()).create("internal.measured")
    return db


def _update(
    db: duckdb.DuckDBPyConnection, store: Store, listed: dict[str, dict[str, str]], manifests: list[Manifest]
) -> BuildReport:
    # SciPy takes longer to import than finding that there is nothing to do.
    from overtune_warehouse.build.derive import derive_tables, store_table

    planned, traces = pa.concat_tables(manifest.runs for manifest in manifests), Traces(store, listed["traces"])
    run_ids = list(dict.fromkeys(planned["run_id"].to_pylist()))
    stored = {run_id: version for run_id in run_ids if (version := traces.version(run_id))}
    loaded = dict(db.sql("SELECT run_id, trace_version FROM internal.measured").fetchall())
    if stale := [run_id for run_id, version in loaded.items() if stored.get(run_id) != version]:
        db.register("stale", pa.table({"run_id": stale}))
        db.execute("DELETE FROM trials WHERE run_id IN (FROM stale)")
        db.execute("DELETE FROM internal.measured WHERE run_id IN (FROM stale)")
    new = [run_id for run_id, version in stored.items() if loaded.get(run_id) != version]
    _insert(db, map(make_batch, traces.batches(new)))
    crashed = (run_id for run_id in run_ids if run_id not in stored and crash_key(run_id) in listed["crashes"])
    problems = {run_id: read_crash(store, run_id) for run_id in crashed} | traces.damaged
    store_table(db, "internal.planned", planned)
    store_table(
        db, "internal.problems", pl.DataFrame(list(problems.items()), {"run_id": str, "problem": str}, orient="row")
    )
    _check_one_dataset_per_key(db)
    warnings = load_analyses(db, store, listed["analyses"])
    load_explanations(db, store, listed["explanations"], blocks_of(planned, set(stored)))
    datasets = (pair for manifest in manifests if manifest.study for pair in manifest.study.datasets.items())
    structured = [key for key, dataset in datasets if dataset.group or dataset.time or dataset.openml_task]
    store_table(db, "internal.structured", pl.DataFrame({"dataset_key": structured}, {"dataset_key": str}))
    derive_tables(db, {manifest.name: manifest.study.baseline if manifest.study else None for manifest in manifests})
    warnings += [f"{message} `overtune run` redoes it." for message in traces.damaged.values()] + _mixed_versions(db)
    return BuildReport(len(stored) - len(traces.damaged), len(new) - len(traces.damaged), warnings)


def _insert(db: duckdb.DuckDBPyConnection, batches: Iterator[tuple[pl.DataFrame, pl.DataFrame]]) -> None:
    """Insert each batch of trials and runs while the next is read."""
    # One transaction, so that each block of rows is written once.
    db.begin()
    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(next, batches, None)
        while batch := ahead.result():
            ahead = reader.submit(next, batches, None)
            for rows, table in zip(batch, ("trials", "internal.measured"), strict=True):
                db.from_arrow(rows.to_arrow()).insert_into(table)
    db.commit()


def _check_one_dataset_per_key(db: duckdb.DuckDBPyConnection) -> None:
    clash = db.execute(
        """SELECT any_value(dataset) FROM internal.planned JOIN internal.measured USING (run_id)
           GROUP BY dataset_key HAVING count(DISTINCT data_hash) > 1"""
    ).fetchone()
    if clash:
        raise OvertuneError(f"The runs on {clash[0]} used different data, and cannot be averaged. Use a new store.")


def _mixed_versions(db: duckdb.DuckDBPyConnection) -> list[str]:
    """Warn of each study that has one library in two versions. An extra that only some runs need is no cause."""
    warnings = []
    for study, sets in db.sql("SELECT study, list(DISTINCT versions) FROM runs GROUP BY study").fetchall():
        used = {pair for versions in sets for pair in json.loads(versions).items()}
        if len(used) > len(dict(used)):
            warnings.append(f"The runs of {study} come from {len(sets)} sets of library versions. See `runs.versions`.")
    return warnings

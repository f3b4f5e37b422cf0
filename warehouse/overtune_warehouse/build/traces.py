"""Where a build finds traces: one file per run, or the packs of an export or an import."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from threading import Lock

from overtune_runner.storage import parquet
from overtune_runner.storage.packs import packed_run_ids, read_pack
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import Trace, read_trace, trace_key
from overtune_warehouse.build.ingest import FOLD_LOSSES, TRIAL_SCHEMA

TRIALS_PER_BATCH = 250_000
FILES_AT_ONCE = 128
OPEN_PACKS = 3


class Traces:
    def __init__(self, store: Store, listed: dict[str, str] | None = None) -> None:
        """Index a store's traces. Pass `listed` to avoid listing them a second time."""
        self._store = store
        self._files = store.versions("traces") if listed is None else listed
        self._packed = {
            run_id: (version, key)
            for key, version in store.versions("packs").items()
            for run_id in packed_run_ids(store, key)
        }
        # Runs are asked for in about the order of their packs, so only a few packs need to be in memory.
        self._unpacked, self._unpacking = lru_cache(maxsize=OPEN_PACKS)(partial(_unpack, store)), Lock()
        self.damaged: dict[str, str] = {}

    def version(self, run_id: str) -> str | None:
        return self._files.get(trace_key(run_id)) or self._packed.get(run_id, (None,))[0]

    def batches(self, run_ids: list[str]) -> Iterator[list[tuple[str, Trace]]]:
        batch: list[tuple[str, Trace]] = []
        # Threads hide an object store's latency. On a disk they would only contend for the interpreter.
        with ThreadPoolExecutor(2 if self._store.folder else 32) as readers:
            for start in range(0, len(run_ids), FILES_AT_ONCE):
                batch += filter(None, readers.map(self._read, run_ids[start : start + FILES_AT_ONCE]))
                if sum(len(one.trials) for _, one in batch) >= TRIALS_PER_BATCH:
                    yield batch
                    batch = []
        if batch:
            yield batch

    def _read(self, run_id: str) -> tuple[str, Trace] | None:
        if (version := self._files.get(trace_key(run_id))) is None:
            version, key = self._packed[run_id]
            with self._unpacking:
                return version, self._unpacked(key)[run_id]
        try:
            found = read_trace(self._store, run_id, TRIAL_SCHEMA.names + FOLD_LOSSES)
        except parquet.CorruptFileError as error:
            self.damaged[run_id] = str(error)
            return None
        return (version, found) if found else None


def _unpack(store: Store, key: str) -> dict[str, Trace]:
    return {one.header["run_id"]: one for one in read_pack(store, key, TRIAL_SCHEMA.names + FOLD_LOSSES)}

"""The packs of an export or an import, each of which holds the traces of many runs in one file."""

from collections.abc import Iterator

import pyarrow as pa

from overtune_runner.storage import parquet
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import Trace, with_columns


def write_pack(store: Store, name: str, traces: list[Trace], level: int = 19) -> str:
    """Write many runs into one file, which compresses far better than separate files do. Return its key."""
    runs = [one.header | {"rows": len(one.trials)} for one in traces]
    table = pa.concat_tables(one.trials for one in traces).combine_chunks()
    store.write(key := f"packs/{name}.parquet", parquet.encode(table, {"runs": runs}, level))
    return key


def packed_run_ids(store: Store, key: str) -> list[str]:
    return [run["run_id"] for run in parquet.decode(store.read(key) or b"", f"{store}/{key}", [])[1]["runs"]]


def read_pack(store: Store, key: str, columns: list[str]) -> Iterator[Trace]:
    """Yield a pack's traces. Those of the `columns` that the pack lacks are added, filled with nulls."""
    table, header = parquet.decode(store.read(key) or b"", f"{store}/{key}")
    start, table = 0, with_columns(table, columns)
    for run in header["runs"]:
        yield Trace(run, table.slice(start, run["rows"]))
        start += run["rows"]


def read_packed_trace(store: Store, run_id: str, columns: list[str]) -> Trace | None:
    """Return a run's trace from whichever of the store's packs holds it, or None if none does."""
    packed = (one for key in store.versions("packs") for one in read_pack(store, key, columns))
    return next((one for one in packed if one.header["run_id"] == run_id), None)

"""Build times on made-up traces of the full study's size, or a multiple of it."""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.harness import overtune
from benchmarks.synthetic import copied_trace, fill_store, write_traces
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import trace_key
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.reading import read_study

ADDED_RUNS = 100
MADE_REPETITIONS = 100

write_varied_traces = partial(write_traces, n_configs=20_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="times the full study's repetitions")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the store")
    options = parser.parse_args()
    study = read_study(Path("studies/full.yaml"))
    scaled = [e.model_copy(update={"repetitions": round(e.repetitions * options.scale)}) for e in study.experiments]
    study = study.model_copy(update={"experiments": scaled})
    runs = distinct_runs(study)
    # Spread over as many groups as possible, which is the costliest case.
    late = runs[:: len(runs) // ADDED_RUNS][:ADDED_RUNS]
    made = [run for run in runs if run.repetition <= MADE_REPETITIONS]
    with tempfile.TemporaryDirectory() as folder:
        store = Store(options.keep or folder)
        fill_store(store, study, lambda run: None)
        with ProcessPoolExecutor(2, get_context("spawn")) as pool:
            list(pool.map(write_varied_traces, [Store(store.location)] * 2, [made[::2], made[1::2]]))
        for run in (run for run in runs if run.repetition > MADE_REPETITIONS):
            Path(store.location, trace_key(run.id)).write_bytes(
                copied_trace(Path(store.location), run, MADE_REPETITIONS)
            )
        for run in late:
            Path(store.location, trace_key(run.id)).unlink()
        for title, added in ((f"{len(runs) - len(late):,} runs from nothing", []), (f"{len(late)} more runs", late)):
            write_varied_traces(store, added)
            usage = overtune("build", "--store", store)
            print(f"{title}: {usage.wall_seconds:.1f} s, {usage.peak_bytes / 1e9:.2f} GB", flush=True)
        print(f"warehouse.duckdb: {Path(store.location, 'warehouse.duckdb').stat().st_size / 1e9:.2f} GB")


if __name__ == "__main__":
    main()

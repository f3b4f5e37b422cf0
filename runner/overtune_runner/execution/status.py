"""Find what is left to run, by comparing the plan with the intact traces in the store."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from overtune_runner.core.trial import FAILED
from overtune_runner.storage.parquet import CorruptFileError
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import crash_key, read_crash, read_trace
from overtune_runner.study.plan import Run

READERS = 16
# "failed": every trial failed. "crashed": the run broke off, and left no trace.
State = Literal["done", "failed", "crashed", "damaged", "missing"]


@dataclass(frozen=True)
class RunStatus:
    run: Run
    state: State
    reason: str = ""
    failed_trials: int = 0
    data_hash: str | None = None
    # Whether a limit on time or memory cut a trial or the search short.
    limit_fired: bool = False

    @property
    def needs_running(self) -> bool:
        return self.state not in ("done", "failed")


def run_statuses(store: Store, runs: list[Run]) -> list[RunStatus]:
    stored = store.versions("traces") | store.versions("predictions") | store.versions("crashes")

    def status(run: Run) -> RunStatus:
        if not run.is_stored(stored):
            if crash_key(run.id) in stored:
                return RunStatus(run, "crashed", read_crash(store, run.id))
            return RunStatus(run, "missing")
        try:
            trace = read_trace(store, run.id)
        except CorruptFileError as error:
            return RunStatus(run, "damaged", str(error))
        if trace is None:
            return RunStatus(run, "missing")
        failed = sum(status in FAILED for status in trace.trials["status"].to_pylist())
        facts = failed, trace.header["data_hash"], trace.header["limit_fired"]
        if failed < len(trace.trials):
            return RunStatus(run, "done", "", *facts)
        commonest = Counter(trace.trials["error"].to_pylist()).most_common(1)[0][0]
        return RunStatus(run, "failed", f"Every trial failed, most often with: {commonest}", *facts)

    with ThreadPoolExecutor(READERS) as readers:
        return list(readers.map(status, runs))

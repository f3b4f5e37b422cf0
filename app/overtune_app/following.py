"""Keeps the warehouse of a running study up to date while a page is open, with a small share of the machine's time."""

import os
import subprocess
import sys
import time
from threading import Event, Thread

import duckdb

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import digest
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import trace_key
from overtune_runner.study.manifest import read_manifests
from overtune_warehouse.build.warehouse import INPUTS
from overtune_warehouse.keeping import NoWarehouseError, current_build, warehouse_file
from overtune_warehouse.output.wording import count
from overtune_warehouse.reading import attach

# After a second of CPU time, the follower rests for this many seconds divided by the cores. A factor of 20 would hold
# its own share under 5%, but the app and the browser then need about as long again to draw the new results.
REST = 40
MIN_REST_SECONDS, MAX_BACKOFF_SECONDS = 2.0, 600.0


class Follower:
    """Looks for changes in a store whenever a page asks, and builds the warehouse in a process of its own."""

    def __init__(self, store: Store, cores: int, builds: bool) -> None:
        self.builds, self._store, self._cores = builds, store, cores
        # Why the warehouse may lag behind the store, or None if nothing has failed since the last build.
        self.problem: str | None = None
        # Each study's numbers of stored and of planned runs. They are counted only while builds are off or failing.
        self.stored_runs: dict[str, tuple[int, int]] = {}
        self._followed: str | None = None
        self._backoff, self._build_seconds = 0.0, 0.0
        self._asked = Event()

    def start(self) -> Follower:
        Thread(target=self._follow, name="follower", daemon=True).start()
        return self

    def ask(self) -> None:
        """Ask for one look at the store. Open pages keep asking, so the follower is idle when there are none."""
        self._asked.set()

    def catch_up(self) -> float:
        """Look at the store once, build if it has changed, and return how many seconds to rest."""
        started, self._build_seconds = time.thread_time(), 0.0
        try:
            self._look()
        except (OvertuneError, OSError) as error:
            if self.problem is None:
                print(f"Warning: the app cannot bring the warehouse up to date. {error}", file=sys.stderr, flush=True)
            self.problem = str(error)
            self._backoff = min(2 * self._backoff + MIN_REST_SECONDS, MAX_BACKOFF_SECONDS)
        else:
            self.problem, self._backoff = None, 0.0
        spent = time.thread_time() - started + self._build_seconds
        return max(REST * spent / self._cores, self._backoff, MIN_REST_SECONDS)

    def _follow(self) -> None:
        while self._asked.wait():
            self._asked.clear()
            time.sleep(self.catch_up())

    def _look(self) -> None:
        listed = {folder: self._store.versions(folder) for folder in INPUTS}
        if self.builds and current_build(self._store) is None:
            self._followed = None
        if not listed["studies"] or (inputs := digest(listed)) == self._followed:
            return
        failure = (self._lost_runs(listed) or self._build()) if self.builds else None
        self.stored_runs = self._count(listed["traces"]) if failure or not self.builds else {}
        if failure:
            raise OvertuneError(failure)
        self._followed = inputs

    def _lost_runs(self, listed: dict[str, dict[str, str]]) -> str | None:
        """Give a reason not to build if the warehouse holds the last copy of some runs, which a build would drop."""
        try:
            with attach(warehouse_file(self._store)) as db:
                built = db.sql("SELECT run_id, trace_version FROM internal.measured").fetchall()
        except NoWarehouseError, duckdb.Error:
            return None
        packs = set(listed["packs"].values())
        if lost := sum(trace_key(run_id) not in listed["traces"] and version not in packs for run_id, version in built):
            return f"The store has lost the traces of {count(lost, 'run')}. Run `overtune build` to drop their results."
        return None

    def _build(self) -> str | None:
        """Run `overtune build`, whose memory then is not the app's, and return its error message if it fails."""
        command = [sys.executable, "-P", "-m", "overtune", "build", f"--store={self._store.location}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as build:
            said = build.stdout.read().decode(errors="replace").strip() if build.stdout else ""
            _, status, usage = os.wait4(build.pid, 0)
            build.returncode = os.waitstatus_to_exitcode(status)
        self._build_seconds = usage.ru_utime + usage.ru_stime
        if not build.returncode:
            return None
        return said.rpartition("\n")[2].removeprefix("Error: ") or f"The build ended with code {build.returncode}."

    def _count(self, traces: dict[str, str]) -> dict[str, tuple[int, int]]:
        counts = {}
        for manifest in read_manifests(self._store):
            planned = set(manifest.runs["run_id"].to_pylist())
            counts[manifest.name] = sum(trace_key(run_id) in traces for run_id in planned), len(planned)
        return counts

"""Spreads runs over workers, and stores each as it ends."""

from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import lru_cache, partial
from threading import Event, Lock
from typing import Protocol

from joblib import cpu_count

from overtune_runner.core.metrics import STORED_METRICS
from overtune_runner.core.scoring import Scorer
from overtune_runner.data.staging import staged_table
from overtune_runner.data.table import Table
from overtune_runner.execution.memory import SharedMemory, container_limit
from overtune_runner.execution.messages import Crashed, Job
from overtune_runner.execution.results import write_crash, write_trace
from overtune_runner.execution.sharing import Assignment, RunQueue
from overtune_runner.execution.supervisor import StoppedError, Supervisor
from overtune_runner.storage.store import Store
from overtune_runner.study.plan import Run


class Progress(Protocol):
    def trial_ended(self, run: Run) -> None: ...
    def run_ended(self, run: Run, error: str | None) -> None: ...


def usable_cores() -> int:
    """Return the number of usable cores, respecting CPU affinity and a container's quota."""
    return int(cpu_count())


def make_job(run: Run, table: Table, store: Store | None = None) -> Job:
    """Build a run's job. `store` holds the files that the run's settings name, if there are any."""
    group = run.group
    split = table.split(group.resampling, run.seed, run.turn)
    metric = group.metric_for(table.info.task)
    scorer = Scorer.of(
        metric, table.info.classes, group.experiment.costs if STORED_METRICS[metric].needs == "costs" else None
    )
    files = {file.sha256: file.read(store) for file in group.files}
    return Job(table.sample(split), split.splitter, group, scorer, run.seed, files)


def execute(store: Store, runs: list[Run], jobs: int, progress: Progress) -> None:
    """Execute runs whose datasets are staged. No worker outlives an exception, including Ctrl-C."""
    queue, stop, lock, memory = RunQueue(runs), Event(), Lock(), SharedMemory(container_limit())
    # Runs start in the plan's order, but the last dataset's followers can come after the next one's first run.
    load = lru_cache(maxsize=2)(partial(staged_table, store, offline=True))

    def next_job() -> tuple[Assignment, Job] | None:
        with lock:
            if stop.is_set() or (next_up := queue.take()) is None:
                return None
            job = make_job(next_up.run, load(next_up.run.group.dataset), store)
            return next_up, replace(job, shared=next_up.shared, smaller_val_sizes=next_up.smaller_val_sizes)

    def keep_one_worker_busy() -> None:
        supervisor = Supervisor(stop, memory=memory)
        try:
            for assignment, job in iter(next_job, None):
                run = assignment.run
                ending = supervisor.run(job, run.group.experiment.limits, partial(progress.trial_ended, run))
                if isinstance(ending, Crashed):
                    write_crash(store, run, ending)
                else:
                    write_trace(store, run, job, ending)
                progress.run_ended(run, ending.cause if isinstance(ending, Crashed) else None)
                with lock:
                    queue.release(assignment, None if isinstance(ending, Crashed) else ending)
        except StoppedError:
            pass
        finally:
            supervisor.close()

    with ThreadPoolExecutor(jobs) as threads:
        try:
            slots = {threads.submit(keep_one_worker_busy) for _ in range(min(jobs, len(runs)))}
            while slots:
                # Polars makes waits resume after a signal, so an endless one would ignore Ctrl-C.
                ended, slots = wait(slots, timeout=0.1)
                for slot in ended:
                    slot.result()
        finally:
            stop.set()

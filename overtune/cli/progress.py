"""A progress bar on a terminal, and a line per run in a log."""

import time
from datetime import timedelta
from threading import Lock

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from overtune.cli.terminal import err, print_err
from overtune_runner.study.cost import run_cost
from overtune_runner.study.plan import Run


class RunProgress:
    """A progress display that weights trials by estimated cost, so the time left allows for slow runs to come."""

    def __init__(self, runs: list[Run]) -> None:
        self._left = {id(run): run_cost(run.group).cpu_seconds for run in runs}
        self._per_trial = {
            id(run): self._left[id(run)] / (run.group.planned_trials + run.group.expected_refits) for run in runs
        }
        self._total, self._done, self._ended = sum(self._left.values()), 0.0, 0
        self._started, self._lock = time.monotonic(), Lock()
        self.bar = Progress(
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}"),
            console=err,
            transient=True,
            refresh_per_second=2,
        )
        self._task = self.bar.add_task("starting workers", total=self._total)

    def trial_ended(self, run: Run) -> None:
        self._advance(run, self._per_trial[id(run)], runs=0)

    def run_ended(self, run: Run, error: str | None) -> None:
        state = self._advance(run, self._left[id(run)], runs=1)
        if error:
            print_err(f"Crashed: {run}: {error}")
        elif not err.is_terminal:
            print_err(f"{state}: {run}")

    def _advance(self, run: Run, cost: float, runs: int) -> str:
        with self._lock:
            self._left[id(run)] -= cost
            self._done += cost
            self._ended += runs
            left = (time.monotonic() - self._started) * max(self._total / self._done - 1, 0)
            state = f"{self._ended}/{len(self._left)} runs, {timedelta(seconds=round(left))} left"
            self.bar.update(self._task, completed=self._done, description=state)
            return state

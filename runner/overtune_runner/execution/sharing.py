"""Hands out runs to the workers, each bundle's first run ahead of those that reuse its trials."""

from collections import deque
from dataclasses import dataclass, field, replace

from overtune_runner.core.trial import Trial
from overtune_runner.execution.messages import Finished
from overtune_runner.study.bundles import bundle_runs
from overtune_runner.study.plan import Run


@dataclass(frozen=True)
class Assignment:
    run: Run
    # The other runs of the bundle, which wait for this run.
    followers: list[Run] = field(default_factory=list)
    shared: dict[int, Trial] = field(default_factory=dict)

    @property
    def smaller_val_sizes(self) -> list[int]:
        sizes = {run.group.resampling.val_size for run in self.followers} - {self.run.group.resampling.val_size}
        return sorted(int(size) for size in sizes if size)


class RunQueue:
    """A queue of runs that lets them share trials.

    It is not thread-safe. Sharing only saves time: a run that fits every trial itself gives the same losses.
    """

    def __init__(self, runs: list[Run]) -> None:
        self._waiting = deque(Assignment(first, rest) for first, *rest in bundle_runs(runs))
        self._running: dict[int, Assignment] = {}

    def take(self) -> Assignment | None:
        if self._waiting:
            assignment = self._waiting.popleft()
            self._running[id(assignment)] = assignment
            return assignment
        # A worker that would otherwise be idle starts a follower without the shared trials.
        return next((Assignment(one.followers.pop()) for one in self._running.values() if one.followers), None)

    def release(self, assignment: Assignment, finished: Finished | None) -> None:
        """Queue the followers of a run that has ended. `finished` is None if the run crashed."""
        self._running.pop(id(assignment), None)
        for run in reversed(assignment.followers):
            self._waiting.appendleft(Assignment(run, shared=_shared(assignment.run, finished, run) if finished else {}))


def _shared(first: Run, finished: Finished, follower: Run) -> dict[int, Trial]:
    trials = {trial.iteration: trial for trial in finished.trials if not trial.outcome.failure}
    if (size := follower.group.resampling.val_size) == first.group.resampling.val_size:
        return trials
    outcomes = finished.outcomes_by_val_size.get(int(size or 0), {})
    return {iteration: replace(trials[iteration], outcome=outcome) for iteration, outcome in outcomes.items()}

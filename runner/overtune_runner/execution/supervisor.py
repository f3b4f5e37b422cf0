"""Supervise a run on a long-lived worker, and replace the worker when a trial must be killed."""

import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Event

from overtune_runner.core.trial import Failure, Outcome
from overtune_runner.core.types import Config
from overtune_runner.execution.memory import SharedMemory
from overtune_runner.execution.messages import Crashed, Evaluated, Finished, Fitting, Job, Validated
from overtune_runner.execution.process import WorkerProcess
from overtune_runner.study.spec import Limits

POLL_SECONDS = 0.05
# A trial that waits uses no CPU time, so the wall clock is a backstop. It allows for a busy machine.
WALL_FACTOR, WALL_GRACE_SECONDS = 5, 2.0


class StoppedError(Exception):
    pass


@dataclass
class _Stage:
    """The stretch of a trial to which the limits currently apply."""

    config: Config
    outcome: Outcome
    cpu_start: float
    wall_seconds: float = 0.0


class Supervisor:
    def __init__(
        self, stop: Event, module: str = "overtune_runner.execution.worker", memory: SharedMemory | None = None
    ) -> None:
        self._stop, self._module, self._memory = stop, module, memory or SharedMemory(None)
        self._worker: WorkerProcess | None = None
        self._stage: _Stage | None = None

    def close(self) -> tuple[int, str]:
        worker, self._worker = self._worker, None
        if worker is None:
            return 0, ""
        self._memory.forget(worker.pid)
        return worker.close()

    def run(self, job: Job, limits: Limits, on_trial: Callable[[], None]) -> Finished | Crashed:
        job = replace(job, known=list(job.known))
        last_death = None
        while True:
            self._stage = None
            try:
                result = self._follow(job, limits, on_trial)
            except EOFError, OSError:
                code, output = self.close()
                # Anything can kill a process once. A second death at the same point is the trial's doing.
                if last_death != len(job.known):
                    last_death = len(job.known)
                    continue
                if self._stage is None:
                    return Crashed(f"The worker ended with code {code}.", output)
                status = "memory" if code == -signal.SIGKILL else "error"
                result = Failure(status, f"The worker ended with code {code}, twice.")
            if not isinstance(result, Failure):
                return result
            self.close()
            assert self._stage
            self._stage.outcome.failure = result
            job.known.append((self._stage.config, self._stage.outcome))
            on_trial()

    def _follow(self, job: Job, limits: Limits, on_trial: Callable[[], None]) -> Finished | Crashed | Failure:
        worker = self._worker = self._worker or WorkerProcess(self._module)
        worker.connection.send(job)
        idle_memory = 0
        while not self._stop.is_set():
            waiting_since = time.monotonic()
            if not worker.connection.poll(POLL_SECONDS):
                if self._stage:
                    # The wait is capped, so that a suspended laptop or job is not charged for its pause.
                    self._stage.wall_seconds += min(time.monotonic() - waiting_since, 1.0)
                    if failure := self._breach(self._stage, worker, limits, idle_memory):
                        return failure
                continue
            match worker.connection.recv():
                case Fitting(config):
                    cpu_seconds, memory = worker.usage()
                    self._stage, idle_memory = _Stage(config, Outcome(), cpu_seconds), idle_memory or memory
                case Validated(outcome) if self._stage:
                    self._stage = _Stage(self._stage.config, outcome, worker.usage()[0])
                case Evaluated(outcome) if self._stage:
                    job.known.append((self._stage.config, outcome))
                    self._stage = None
                    on_trial()
                case Finished() | Crashed() as ending:
                    return ending
        raise StoppedError

    def _breach(self, stage: _Stage, worker: WorkerProcess, limits: Limits, idle_memory: int) -> Failure | None:
        cpu_seconds, memory = worker.usage()
        spent = cpu_seconds - stage.cpu_start
        if memory - idle_memory > limits.trial_memory:
            failure = Failure("memory", f"Over the limit of {limits.trial_memory.human_readable(decimal=True)}.")
        elif self._memory.must_yield(worker.pid):
            failure = Failure("memory", "The container that runs the trials had too little memory left.")
        elif spent > limits.trial_seconds:
            failure = Failure("timeout", f"Over the limit of {limits.trial_seconds:g} CPU seconds.")
        elif stage.wall_seconds > WALL_FACTOR * limits.trial_seconds + WALL_GRACE_SECONDS:
            failure = Failure("timeout", f"Blocked for far longer than the limit of {limits.trial_seconds:g} s.")
        else:
            return None
        stage.outcome.seconds["predict" if stage.outcome.val else "fit"] += max(spent, 0.0)
        return failure

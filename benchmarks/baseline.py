"""What a stored run costs without overtune: `replay`'s plain pipeline, and stock SMAC's proposals."""

import json
import logging
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from time import process_time

from overtune_runner.core.scoring import Scorer
from overtune_runner.core.types import Config
from overtune_runner.data.staging import staged_table
from overtune_runner.evaluation.plain.replay import PlainFold, Replay
from overtune_runner.execution.assembly import make_problem
from overtune_runner.execution.scheduler import make_job
from overtune_runner.optimizers.smac.facade import StockSmac
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import Trace, read_trace
from overtune_runner.study.plan import Run

TOLERANCE = 0.002


@dataclass
class Baseline:
    pipeline_seconds: float = 0.0
    # Each trial's configuration, and whether its validation and test loss agree with the plain pipeline's.
    agreement: list[tuple[Config, bool]] = field(default_factory=list)


def measure_baseline(location: str, runs: list[Run], all_folds: bool) -> Baseline:
    """For the runs of one repetition. A trial that two of them have is timed once, and counted twice."""
    store, baseline = Store(location), Baseline()
    job = make_job(runs[0], staged_table(store, runs[0].group.dataset))
    folds = [PlainFold(job.sample, fold, job.seed) for fold in job.folds]

    @cache
    def timed(iteration: int, config: str, fold: int) -> tuple[list[float | None], float]:
        started = process_time()
        return _plain_losses(folds[fold].replay(iteration, json.loads(config)), job.scorer), process_time() - started

    for trial in (trial for run in runs for trial in _trace(store, run).trials.to_pylist()):
        # Folds cost the same, so one per trial, in turn, estimates them all.
        chosen, agrees = range(len(folds)) if all_folds else [trial["iteration"] % len(folds)], True
        for fold in chosen:
            (val, test), seconds = timed(trial["iteration"], trial["config"], fold)
            baseline.pipeline_seconds += seconds * len(folds) / len(chosen)
            for plain, ours in ((val, trial["val_fold_losses"]), (test, trial["test_fold_losses"])):
                agrees &= _close(plain, ours[fold] if ours else None, job.sample.info.task == "regression")
        baseline.agreement.append((json.loads(trial["config"]), agrees))
    return baseline


def _trace(store: Store, run: Run) -> Trace:
    trace = read_trace(store, run.id)
    assert trace
    return trace


def _plain_losses(replay: Replay, scorer: Scorer) -> list[float | None]:
    """Validation and test loss. The training loss is computed too, as every trace holds it."""
    losses: list[float | None] = []
    try:
        replay.pipeline.fit(*replay.train)
        for X, y in (replay.train, replay.val, replay.test):
            losses.append(scorer.loss(y, replay.pipeline.predict(X)))
    except Exception:  # A failed trial is a result here too.
        losses += [None] * 3
    return [loss if loss is not None and loss < float("inf") else None for loss in losses[1:3]]


def _close(plain: float | None, ours: float | None, relative: bool) -> bool:
    if plain is None or ours is None:
        return plain is ours
    return abs(plain - ours) <= TOLERANCE * (plain if relative else 1)


def stock_smac_seconds(location: str, run: Run) -> float:
    """The time that SMAC's facade takes for as many proposals, when it is told the run's losses."""
    logging.disable()
    store = Store(location)
    job, trace = make_job(run, staged_table(store, run.group.dataset)), _trace(store, run)
    with tempfile.TemporaryDirectory() as scratch:
        problem = make_problem(job, trace.header["constant_loss"], Path(scratch))
        started = process_time()
        optimizer = StockSmac(problem)
        for loss in trace.trials["told_loss"].to_pylist():
            optimizer.ask()
            optimizer.tell(loss)
        return process_time() - started

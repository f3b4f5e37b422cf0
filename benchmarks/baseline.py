"""What a stored run costs without overtune: `replay`'s plain pipeline, and stock SMAC's proposals."""

import json
import logging
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from time import process_time
from typing import Any

from overtune_runner.aliases import Config
from overtune_runner.data.staging import staged_table
from overtune_runner.execution.messages import Job
from overtune_runner.execution.parts import make_problem
from overtune_runner.execution.scheduler import make_job
from overtune_runner.optimizers.stock_smac import StockSmac
from overtune_runner.replay import PlainFold, Replay
from overtune_runner.scoring import Scorer
from overtune_runner.store import Store
from overtune_runner.study.plan import Run
from overtune_runner.trace import read_trace

TOLERANCE = 0.002


@dataclass
class Baseline:
    pipeline_seconds: float = 0.0
    smac_seconds: float = 0.0
    same_proposals: bool = True
    # Each trial's configuration, and whether its validation and test loss agree with the plain pipeline's.
    agreement: list[tuple[Config, bool]] = field(default_factory=list)


def measure_baseline(location: str, run: Run, all_folds: bool) -> Baseline:
    store, baseline = Store(location), Baseline()
    job, trace = make_job(run, staged_table(store, run.group.dataset)), read_trace(store, run.id)
    assert trace
    trials = trace.trials.to_pylist()
    folds = [PlainFold(job.sample, fold, job.seed) for fold in job.folds]
    for trial in trials:
        config, agrees = json.loads(trial["config"]), True
        # Folds cost the same, so one per trial, in turn, estimates them all.
        timed = range(len(folds)) if all_folds else [trial["iteration"] % len(folds)]
        for fold in timed:
            started = process_time()
            val, test = _plain_losses(folds[fold].replay(trial["iteration"], config), job.scorer)
            baseline.pipeline_seconds += (process_time() - started) * len(folds) / len(timed)
            for plain, ours in ((val, trial["val_fold_losses"]), (test, trial["test_fold_losses"])):
                agrees &= _close(plain, ours[fold] if ours else None, job.sample.info.task == "regression")
        baseline.agreement.append((config, agrees))
    if run.group.optimizer.name != "random":
        baseline.smac_seconds, baseline.same_proposals = _stock_smac(job, trace.header["constant_loss"], trials)
    return baseline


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


def _stock_smac(job: Job, constant_loss: float, trials: list[dict[str, Any]]) -> tuple[float, bool]:
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        problem = make_problem(job, constant_loss, Path(scratch))
        started, same = process_time(), True
        optimizer = StockSmac(problem)
        for trial in trials:
            proposal = optimizer.ask()
            same &= proposal is not None and proposal.config == json.loads(trial["config"])
            optimizer.tell(trial["told_loss"])
        return process_time() - started, same

"""Carries out one run: assembles the loop's parts and reports each step."""

from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np

from overtune_runner.aliases import Config
from overtune_runner.evaluation import Evaluator
from overtune_runner.execution.messages import Evaluated, Finished, Fitting, Job, Report, Validated
from overtune_runner.feedback import Feedback, PlainFeedback, Thresholdout
from overtune_runner.loop import TrialBudget, search
from overtune_runner.metrics import METRICS
from overtune_runner.naming import derive_seed
from overtune_runner.optimizers import OPTIMIZERS
from overtune_runner.optimizers.base import Problem, optimizer_class
from overtune_runner.space.search_space import build_space
from overtune_runner.trial import Outcome


def carry_out(job: Job, scratch: Path, report: Callable[[Report], None] = lambda message: None) -> Finished:
    started = process_time()
    evaluator = Evaluator(job.sample, job.folds, job.metric, job.seed, job.predictions)

    def is_shared(iteration: int, config: Config) -> bool:
        return iteration in job.shared and job.shared[iteration][0] == config

    def evaluate(iteration: int, config: Config) -> Outcome:
        if iteration <= len(job.known):
            known_config, outcome = job.known[iteration - 1]
            if known_config != config:
                raise RuntimeError(f"{job.optimizer.name} is not deterministic: trial {iteration} changed.")
            return outcome
        report(Fitting(config))
        if is_shared(iteration, config):
            outcome = job.shared[iteration][1]
        else:
            outcome = evaluator.validate(iteration, config)
            if outcome.val:
                report(Validated(outcome))
                evaluator.add_test_loss(outcome)
        report(Evaluated(outcome))
        return outcome

    constant_loss = evaluator.constant_loss()
    problem = make_problem(job, constant_loss, scratch)
    build = optimizer_class(job.optimizer.name)
    setting_up = process_time()
    optimizer = build(problem)
    setup_seconds = process_time() - setting_up
    trials, reason = search(optimizer, evaluate, make_feedback(job), TrialBudget(job.iterations), constant_loss)
    if trials:
        # Building the optimizer includes drawing its initial design.
        trials[0].propose_seconds += setup_seconds
    reused = [trial.iteration for trial in trials if is_shared(trial.iteration, trial.config)]
    fitted_elsewhere = [t for t in trials if t.iteration <= len(job.known) or t.iteration in reused]
    cpu_seconds = process_time() - started + sum(sum(t.outcome.seconds.values()) for t in fitted_elsewhere)
    return Finished(trials, reason, constant_loss, cpu_seconds, reused)


def make_problem(job: Job, constant_loss: float, scratch: Path) -> Problem:
    space = build_space(job.sample.info.task)
    return Problem(space, job.iterations, derive_seed(job.seed, "search"), constant_loss or 1.0, scratch)


def make_feedback(job: Job) -> Feedback:
    if not OPTIMIZERS[job.optimizer.name].thresholdout:
        return PlainFeedback()
    rho = job.optimizer.noise_rate / np.sqrt(sum(len(fold.val) for fold in job.folds))
    if job.optimizer.scale == "target":
        training_rows = np.unique(np.concatenate([fold.train for fold in job.folds]))
        rho *= job.sample.pool.y[training_rows].std() ** METRICS[job.metric].unit_power
    return Thresholdout(float(rho), derive_seed(job.seed, "thresholdout"))

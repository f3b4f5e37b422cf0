"""Build the parts of the search loop from a run's settings."""

from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
from ConfigSpace import ConfigurationSpace

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import derive_seed
from overtune_runner.core.metrics import METRICS
from overtune_runner.evaluation.benchmark import BenchmarkEvaluator
from overtune_runner.evaluation.evaluator import Evaluator
from overtune_runner.evaluation.measuring import Measurer
from overtune_runner.execution.messages import Job
from overtune_runner.optimizers.base import Optimizer, Problem, optimizer_class
from overtune_runner.optimizers.experience import load_metadata, mean_risks, warm_start
from overtune_runner.optimizers.vectors import choices_of, is_numeric
from overtune_runner.remedies.base import Remedy, RunFacts
from overtune_runner.search import stopping
from overtune_runner.search.regret_bound import RegretBound
from overtune_runner.space import plugins
from overtune_runner.space.models import Models


def make_models(job: Job) -> Models:
    experiment = job.group.experiment
    return Models.of(job.scorer.metric, experiment.learners, experiment.space, job.files, job.group.results_version)


def make_space(job: Job) -> ConfigurationSpace:
    space = deepcopy(job.benchmark.space) if job.benchmark else make_models(job).space(job.sample.info.task)
    for name, parameter in space.items():
        for choice in [] if is_numeric(parameter) else choices_of(parameter):
            if not isinstance(choice, str | int | float | np.generic | None):
                raise OvertuneError(f"{name} has the choice {choice!r}, but a trace keeps only text and numbers.")
    return space


def make_evaluator(job: Job) -> Evaluator | BenchmarkEvaluator:
    if job.benchmark:
        return BenchmarkEvaluator(job.benchmark, job.seed)
    group = job.group
    needs_error = any(remedy.needs_standard_error for remedy in group.remedies)
    measurer = Measurer(job.scorer, group.predictions, group.optimizer.objectives, needs_error)
    return Evaluator(job.sample, job.folds, measurer, job.seed, make_models(job))


def make_problem(job: Job, constant_loss: float, scratch: Path) -> Problem:
    group, spec, space = job.group, job.group.optimizer, make_space(job)
    risk_data, start_data = (
        load_metadata(job.files[file.sha256], file.path, job.sample.info, group.dataset.openml) if file else []
        for file in (spec.option("risk"), spec.warm_start)
    )
    return Problem(
        space,
        group.planned_trials,
        derive_seed(job.seed, "search"),
        abs(constant_loss) or 1.0,
        scratch,
        mean_risks(risk_data),
        spec,
        warm_start(start_data, space, group.planned_trials) if start_data else [],
    )


def optimizer_kind(job: Job) -> type[Optimizer]:
    plugin = job.group.optimizer.option("plugin")
    return plugins.load(plugin, job.files, Optimizer) if plugin else optimizer_class(job.group.optimizer.name)


def make_remedies(job: Job) -> list[Remedy]:
    if not job.group.remedies:
        return []
    train, val = (
        np.unique(np.concatenate(rows)) for rows in zip(*((f.train, f.searched) for f in job.folds), strict=True)
    )
    power = METRICS[job.scorer.metric].unit_power
    facts = RunFacts(
        job.seed, len(val), job.sample.pool.y[train].std() ** power if power else None, job.group.optimizer
    )
    return [remedy(facts) for remedy in job.group.remedies]


def make_stopping(job: Job) -> list[stopping.StoppingRule]:
    experiment, resampling, has_model = job.group.experiment, job.group.resampling, job.group.optimizer.kind.has_model
    stop, fits = experiment.stop, experiment.fits
    rules = [
        partial(stopping.trial_budget, experiment.iterations),
        fits and partial(stopping.fit_budget, fits - resampling.rescoring_fits, resampling.fits_per_trial),
        stop.seconds and partial(stopping.time_budget, stop.seconds),
        stop.loss is not None and partial(stopping.target_loss, stop.loss),
        stop.patience and partial(stopping.patience, stop.patience, has_model),
        stop.acquisition and partial(stopping.low_acquisition, stop.acquisition),
        stop.regret and partial(stopping.after_design, RegretBound(make_space(job)).reason, has_model),
    ]
    return [rule for rule in rules if callable(rule)]


def worst_objectives(job: Job) -> list[float]:
    """Return the objective values assigned to a failed trial, until a real trial does worse."""
    info = job.sample.info
    return [
        len(info.numeric) + len(info.categorical) if name == "features" else 1.0
        for name in job.group.optimizer.objectives
    ]

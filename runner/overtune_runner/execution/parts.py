"""The loop's parts, as a run's settings ask for them."""

from copy import deepcopy
from pathlib import Path

import numpy as np
from ConfigSpace import ConfigurationSpace

from overtune_runner import plugins, stopping
from overtune_runner.benchmark_evaluation import BenchmarkEvaluator
from overtune_runner.errors import OvertuneError
from overtune_runner.evaluation import Evaluator
from overtune_runner.execution.messages import Job
from overtune_runner.experience import lessons_for, mean_risks, warm_start
from overtune_runner.feedback import AdaptiveThresholdout, Feedback, GaussianThresholdout, PlainFeedback, Thresholdout
from overtune_runner.metrics import METRICS
from overtune_runner.naming import derive_seed
from overtune_runner.optimizers.base import Optimizer, Problem, optimizer_class
from overtune_runner.optimizers.vectors import choices_of, is_numeric
from overtune_runner.regret import RegretBound
from overtune_runner.space.models import Models


def make_models(job: Job) -> Models:
    return Models.of(job.scorer.metric, job.group.learners, job.group.space, job.files, job.group.results_version)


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
    spec, kept = job.group.optimizer, job.group.predictions
    measures_error = spec.feedback == "adaptive"
    return Evaluator(
        job.sample, job.folds, job.scorer, job.seed, kept, measures_error, make_models(job), spec.objectives
    )


def make_problem(job: Job, constant_loss: float, scratch: Path) -> Problem:
    group, spec, space = job.group, job.group.optimizer, make_space(job)
    on_risk, on_starts = (
        lessons_for(job.files[file.sha256], file.path, job.sample.info, group.dataset.openml) if file else []
        for file in (spec.risk, spec.warm_start)
    )
    return Problem(
        space,
        group.planned_trials,
        derive_seed(job.seed, "search"),
        abs(constant_loss) or 1.0,
        scratch,
        mean_risks(on_risk),
        spec,
        warm_start(on_starts, space, group.planned_trials) if on_starts else [],
    )


def optimizer_kind(job: Job) -> type[Optimizer]:
    spec = job.group.optimizer
    kind: type[Optimizer] = (
        plugins.load(spec.plugin, job.files, Optimizer) if spec.plugin else optimizer_class(spec.name)
    )
    return kind


def make_feedback(job: Job) -> Feedback:
    spec, folds, seed = job.group.optimizer, job.folds, derive_seed(job.seed, "thresholdout")
    if spec.feedback is None:
        return PlainFeedback()
    if spec.feedback == "adaptive":
        return AdaptiveThresholdout(spec.noise_rate, seed)
    n_rows = len(np.unique(np.concatenate([fold.searched for fold in folds])))
    unit = 1.0
    if spec.scale == "target":
        training_rows = np.unique(np.concatenate([fold.train for fold in folds]))
        unit = job.sample.pool.y[training_rows].std() ** METRICS[job.scorer.metric].unit_power
    if spec.feedback == "gaussian":
        return GaussianThresholdout(float(unit / np.sqrt(n_rows)), seed)
    return Thresholdout(float(spec.noise_rate / np.sqrt(n_rows) * unit), seed)


def make_stopping(job: Job) -> stopping.StoppingRule:
    group, stop, has_model = job.group, job.group.stop, job.group.optimizer.entry.has_model
    rules: list[stopping.StoppingRule | None] = [
        stopping.TrialBudget(group.iterations),
        stopping.FitBudget(group.fits - group.resampling.rescoring_fits, group.resampling.fits_per_trial)
        if group.fits
        else None,
        stopping.TimeBudget(stop.seconds) if stop.seconds else None,
        stopping.TargetLoss(stop.loss) if stop.loss is not None else None,
        stopping.Patience(stop.patience, has_model) if stop.patience else None,
        stopping.LowAcquisition(stop.acquisition) if stop.acquisition else None,
        stopping.AfterDesign(RegretBound(make_space(job)), has_model) if stop.regret else None,
    ]
    return stopping.FirstOf([rule for rule in rules if rule])


def worst_objectives(job: Job) -> list[float]:
    """What a failed trial counts as, until a trial is worse."""
    info = job.sample.info
    return [
        len(info.numeric) + len(info.categorical) if name == "features" else 1.0
        for name in job.group.optimizer.objectives
    ]

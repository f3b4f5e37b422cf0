"""Carries out one run: assembles the loop's parts and reports each step."""

from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np

from overtune_runner import two_phase
from overtune_runner.aliases import Config
from overtune_runner.evaluation import Evaluator
from overtune_runner.execution.messages import Evaluated, Finished, Fitting, Job, Report, Validated
from overtune_runner.experience import lessons_for, mean_risks
from overtune_runner.feedback import AdaptiveThresholdout, Feedback, GaussianThresholdout, PlainFeedback, Thresholdout
from overtune_runner.loop import search
from overtune_runner.metrics import METRICS
from overtune_runner.naming import derive_seed
from overtune_runner.optimizers.base import Problem, Proposal, optimizer_class
from overtune_runner.optimizers.listed import Listed
from overtune_runner.racing import Race
from overtune_runner.space.search_space import build_space, learners_for
from overtune_runner.stopping import FirstOf, FitBudget, StoppingRule, TrialBudget
from overtune_runner.trial import RESCORE, Outcome, Trial


class Trials:
    """Gives each trial's outcome: as it is already known, or by fitting it."""

    def __init__(self, job: Job, report: Callable[[Report], None]) -> None:
        self._job, self._report = job, report
        measures_error = job.group.optimizer.feedback == "adaptive"
        self.evaluator = Evaluator(job.sample, job.folds, job.scorer, job.seed, job.group.predictions, measures_error)
        self._race, self._reshuffles = Race(job.group.resampling.racing), job.group.resampling.reshuffle

    def __call__(self, iteration: int, config: Config) -> Outcome:
        if iteration <= len(self._job.known):
            known_config, outcome = self._job.known[iteration - 1]
            if known_config != config:
                raise RuntimeError(f"{self._job.group.optimizer.name} is not deterministic: trial {iteration} changed.")
        else:
            self._report(Fitting(config))
            outcome = (
                self._job.shared[iteration][1] if self.is_shared(iteration, config) else self._fit(iteration, config)
            )
            self._report(Evaluated(outcome))
        self._race.observe(outcome)
        return outcome

    def is_shared(self, iteration: int, config: Config) -> bool:
        return iteration in self._job.shared and self._job.shared[iteration][0] == config

    def start_rescoring(self) -> None:
        self._race, self._reshuffles = Race(None), False
        self.evaluator.use_folds(self._job.splitter.rescoring_folds())

    def _fit(self, iteration: int, config: Config) -> Outcome:
        if self._reshuffles:
            self.evaluator.use_folds(self._job.splitter.folds(iteration))
        outcome = self.evaluator.validate(iteration, config, self._race.bar)
        if outcome.val:
            self._report(Validated(outcome))
            self.evaluator.add_test_loss(outcome)
        return outcome


def carry_out(job: Job, scratch: Path, report: Callable[[Report], None] = lambda message: None) -> Finished:
    started = process_time()
    evaluate = Trials(job, report)
    constant_loss = evaluate.evaluator.constant_loss()
    problem = make_problem(job, constant_loss, scratch)
    build = optimizer_class(job.group.optimizer.name)
    setting_up = process_time()
    optimizer = build(problem)
    setup_seconds = process_time() - setting_up
    trials, reason = search(optimizer, evaluate, make_feedback(job), make_stopping(job), constant_loss)
    if trials:
        # Building the optimizer includes drawing its initial design.
        trials[0].propose_seconds += setup_seconds
    if job.group.resampling.selection == "two-phase":
        trials += _rescore(job, trials, evaluate, constant_loss)
    reused = [trial.iteration for trial in trials if evaluate.is_shared(trial.iteration, trial.config)]
    fitted_elsewhere = [t for t in trials if t.iteration <= len(job.known) or t.iteration in reused]
    cpu_seconds = process_time() - started + sum(sum(t.outcome.seconds.values()) for t in fitted_elsewhere)
    return Finished(trials, reason, constant_loss, cpu_seconds, reused)


def make_problem(job: Job, constant_loss: float, scratch: Path) -> Problem:
    group, info = job.group, job.sample.info
    space, risks = build_space(info.task, learners_for(job.scorer.metric)), None
    if file := group.optimizer.risk:
        risks = mean_risks(lessons_for(job.files[file.sha256], file.path, info, group.dataset.openml))
    return Problem(space, group.planned_trials, derive_seed(job.seed, "search"), constant_loss or 1.0, scratch, risks)


def make_feedback(job: Job) -> Feedback:
    spec, folds, seed = job.group.optimizer, job.folds, derive_seed(job.seed, "thresholdout")
    if spec.feedback is None:
        return PlainFeedback()
    if spec.feedback == "adaptive":
        return AdaptiveThresholdout(spec.noise_rate, seed)
    n_rows = len(np.unique(np.concatenate([fold.val if fold.guide is None else fold.guide for fold in folds])))
    unit = 1.0
    if spec.scale == "target":
        training_rows = np.unique(np.concatenate([fold.train for fold in folds]))
        unit = job.sample.pool.y[training_rows].std() ** METRICS[job.scorer.metric].unit_power
    if spec.feedback == "gaussian":
        return GaussianThresholdout(float(unit / np.sqrt(n_rows)), seed)
    return Thresholdout(float(spec.noise_rate / np.sqrt(n_rows) * unit), seed)


def make_stopping(job: Job) -> StoppingRule:
    group = job.group
    rules: list[StoppingRule] = [TrialBudget(group.iterations)]
    if group.fits:
        rules.append(FitBudget(group.fits - group.resampling.rescoring_fits, group.resampling.fits_per_trial))
    return FirstOf(rules)


def _rescore(job: Job, trials: list[Trial], evaluate: Trials, constant_loss: float) -> list[Trial]:
    has_unit = METRICS[job.scorer.metric].unit_power > 0
    finalists = two_phase.finalists(trials, has_unit, derive_seed(job.seed, "finalists"))
    evaluate.start_rescoring()
    listed = Listed(Proposal(trial.config, RESCORE) for trial in finalists)
    rescored, _ = search(listed, evaluate, PlainFeedback(), FirstOf([]), constant_loss, len(trials) + 1)
    for first, second in zip(finalists, rescored, strict=True):
        # They are for other rows than the first phase's.
        second.outcome.predictions = None
        if first.outcome.val and second.outcome.val:
            second.outcome.combined_loss = two_phase.combined_loss(first.outcome.val, second.outcome.val)
    return rescored

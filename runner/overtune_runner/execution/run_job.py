"""Execute one run: assemble the parts of the loop, and report each step to the supervisor."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import process_time

from overtune_runner.core.extras import import_extra
from overtune_runner.core.splitting import Fold
from overtune_runner.core.trial import MODEL, RESCORE, Outcome, Trial
from overtune_runner.core.types import Config
from overtune_runner.evaluation.evaluator import Evaluator
from overtune_runner.execution import assembly
from overtune_runner.execution.messages import Evaluated, Finished, Fitting, Job, Report, Validated
from overtune_runner.optimizers.base import DESIGN_SHARE, Proposal, start
from overtune_runner.optimizers.listed import Listed
from overtune_runner.remedies.base import Remedy
from overtune_runner.search.loop import search
from overtune_runner.search.stopping import OUT_OF_TIME
from overtune_runner.study.attachments import Plugin


class TrialRunner:
    """Provides each trial's outcome, by reusing a known one or by fitting the trial."""

    def __init__(self, job: Job, report: Callable[[Report], None]) -> None:
        self._job, self._report = job, report
        self.evaluator, self._reshuffles = assembly.make_evaluator(job), job.group.resampling.reshuffle
        self.remedies = assembly.make_remedies(job)
        self.reused: list[int] = []
        self.outcomes_by_val_size: dict[int, dict[int, Outcome]] = {size: {} for size in job.smaller_val_sizes}
        self._seconds, self.cut_design_short = 0.0, False

    def __call__(self, iteration: int, proposal: Proposal) -> Outcome:
        config, fidelity, shared = proposal.config, proposal.fidelity, self._job.shared.get(iteration)
        if shared and (shared.config, shared.fidelity) == (config, fidelity):
            self.reused.append(iteration)
        else:
            shared = None
        outcome = self._step(
            iteration, config, lambda: shared.outcome if shared else self._fit(iteration, config, fidelity)
        )
        if not (iteration <= len(self._job.known) or shared or outcome.failure or proposal.origin == MODEL):
            self._score_for_followers(iteration, outcome)
        self._seconds += sum(outcome.seconds.values())
        return outcome

    def refit(self, trials: list[Trial], first_step: int) -> None:
        """Score each trial again after a fit on all pooled rows. The search has ended, so it cannot learn of this."""
        evaluator = self.evaluator
        assert isinstance(evaluator, Evaluator), "A problem has no rows to refit on."
        evaluator.use_folds([self._job.splitter.refit_fold()])
        for step, trial in enumerate(trials, first_step):
            trial.refit = self._step(step, trial.config, partial(evaluator.test_only, trial.iteration, trial.config))

    def _step(self, step: int, config: Config, work: Callable[[], Outcome]) -> Outcome:
        """Do a run's next piece of fitting under the supervisor's limits, unless a killed worker got through it."""
        if step <= len(self._job.known):
            known_config, outcome = self._job.known[step - 1]
            if known_config != config:
                raise RuntimeError(f"{self._job.group.optimizer.name} is not deterministic: trial {step} changed.")
            return outcome
        self._report(Fitting(config))
        self._report(Evaluated(outcome := work()))
        return outcome

    def design_is_overdue(self) -> bool:
        """Return whether the initial design has used up its share of the time budget.

        Only the outcomes' recorded times count, so that a resumed run decides the same way.
        """
        budget = self._job.group.experiment.stop.seconds
        self.cut_design_short = budget is not None and self._seconds >= DESIGN_SHARE * budget
        return self.cut_design_short

    def _score_for_followers(self, iteration: int, outcome: Outcome) -> None:
        for size, outcomes in self.outcomes_by_val_size.items():
            assert isinstance(self.evaluator, Evaluator), "A problem has no validation rows."
            if on_fewer_rows := self.evaluator.on_first_rows(outcome, size):
                outcomes[iteration] = on_fewer_rows

    def start_rescoring(self) -> None:
        self.remedies, self._reshuffles = [], False
        self._use_folds(self._job.splitter.rescoring_folds())

    def _use_folds(self, folds: list[Fold]) -> None:
        assert isinstance(self.evaluator, Evaluator), "A problem has no rows to resample."
        self.evaluator.use_folds(folds)

    def _fit(self, iteration: int, config: Config, fidelity: float) -> Outcome:
        if self._reshuffles:
            self._use_folds(self._job.splitter.folds(iteration))
        outcome = self.evaluator.validate(
            iteration, config, fidelity, lambda losses: any(one.abandons(fidelity, losses) for one in self.remedies)
        )
        if outcome.val:
            self._report(Validated(outcome))
            self.evaluator.add_test_loss(outcome)
        return outcome


def run_job(job: Job, scratch: Path, report: Callable[[Report], None] = lambda message: None) -> Finished:
    started = process_time()
    for plugin in (file for file in job.group.files if isinstance(file, Plugin)):
        plugin.check_unchanged(job.files[plugin.sha256])
    evaluate = TrialRunner(job, report)
    constant_loss = evaluate.evaluator.constant_loss()
    problem, kind = assembly.make_problem(job, constant_loss, scratch), assembly.optimizer_kind(job)
    problem = replace(problem, design_is_overdue=evaluate.design_is_overdue)
    space = problem.space.to_serialized_dict() if job.group.has_plugin or job.group.extras else None
    setting_up = process_time()
    optimizer = start(kind, problem)
    setup_seconds = process_time() - setting_up
    remedies, stopping, worst = evaluate.remedies, assembly.make_stopping(job), assembly.worst_objectives(job)
    trials, reason = search(optimizer, evaluate, stopping, constant_loss, remedies, worst_objectives=worst)
    if trials:
        # Building the optimizer includes drawing its initial design.
        trials[0].propose_seconds += setup_seconds
    for remedy in remedies:
        trials += _rescore(remedy, trials, evaluate, constant_loss)
    if refit := job.splitter.spec.refit:
        scored = [trial for trial in trials if trial.outcome.val]
        evaluate.refit(_incumbents(trials) if refit == "incumbents" else scored, len(trials) + 1)
    fitted_elsewhere = [t for t in trials if t.iteration <= len(job.known) or t.iteration in evaluate.reused]
    cpu_seconds = process_time() - started + sum(sum(t.outcome.seconds.values()) for t in fitted_elsewhere)
    out_of_time = reason == OUT_OF_TIME or evaluate.cut_design_short
    versions = {library: import_extra(library).__version__ for library in job.group.extras}
    return Finished(
        trials,
        reason,
        constant_loss,
        cpu_seconds,
        evaluate.reused,
        space,
        out_of_time,
        evaluate.outcomes_by_val_size,
        versions,
    )


def _incumbents(trials: list[Trial]) -> list[Trial]:
    # Only runs that refit need Polars in the worker.
    import polars as pl

    from overtune_runner.core.incumbents import with_incumbents
    from overtune_runner.storage.trace import trials_table

    leading = with_incumbents(pl.DataFrame(trials_table(trials)))["incumbent"].drop_nulls().unique(maintain_order=True)
    return [trials[iteration - 1] for iteration in leading]


def _rescore(remedy: Remedy, trials: list[Trial], evaluate: TrialRunner, constant_loss: float) -> list[Trial]:
    if not (finalists := remedy.finalists(trials)):
        return []
    evaluate.start_rescoring()
    listed = Listed(Proposal(trial.config, RESCORE) for trial in finalists)
    rescored, _ = search(listed, evaluate, [], constant_loss, first_iteration=len(trials) + 1)
    for first, second in zip(finalists, rescored, strict=True):
        # These predictions are for other rows than those of the first phase, so they are not kept.
        second.outcome.predictions = None
        if first.outcome.val and second.outcome.val:
            second.outcome.combined_loss = remedy.combined_loss(first.outcome.val, second.outcome.val)
    return rescored

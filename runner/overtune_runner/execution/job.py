"""Carries out one run: assembles the loop's parts and reports each step."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from time import process_time

from overtune_runner import two_phase
from overtune_runner.aliases import Config
from overtune_runner.evaluation import Evaluator
from overtune_runner.execution import parts
from overtune_runner.execution.messages import Evaluated, Finished, Fitting, Job, Report, Validated
from overtune_runner.feedback import PlainFeedback
from overtune_runner.loop import search
from overtune_runner.metrics import METRICS
from overtune_runner.naming import derive_seed
from overtune_runner.optimizers.base import DESIGN_SHARE, Proposal, start
from overtune_runner.optimizers.listed import Listed
from overtune_runner.racing import Race
from overtune_runner.splitting import Fold
from overtune_runner.stopping import OUT_OF_TIME, FirstOf
from overtune_runner.study.attachments import Plugin
from overtune_runner.trial import MODEL, RESCORE, Outcome, Trial


class Trials:
    """Gives each trial's outcome: as it is already known, or by fitting it."""

    def __init__(self, job: Job, report: Callable[[Report], None]) -> None:
        self._job, self._report = job, report
        self.evaluator, self._reshuffles = parts.make_evaluator(job), job.group.resampling.reshuffle
        # A trial races against those of its own fidelity.
        self._races: dict[float, Race] = defaultdict(lambda: Race(job.group.resampling.racing))
        self.reused: list[int] = []
        self.outcomes_by_val_size: dict[int, dict[int, Outcome]] = {size: {} for size in job.smaller_val_sizes}
        self._seconds, self.cut_design_short = 0.0, False

    def __call__(self, iteration: int, proposal: Proposal) -> Outcome:
        config, fidelity, shared = proposal.config, proposal.fidelity, self._job.shared.get(iteration)
        if shared and (shared.config, shared.fidelity) == (config, fidelity):
            self.reused.append(iteration)
        else:
            shared = None
        if iteration <= len(self._job.known):
            known_config, outcome = self._job.known[iteration - 1]
            if known_config != config:
                raise RuntimeError(f"{self._job.group.optimizer.name} is not deterministic: trial {iteration} changed.")
        else:
            self._report(Fitting(config))
            outcome = shared.outcome if shared else self._fit(iteration, config, fidelity)
            self._report(Evaluated(outcome))
            if not (shared or outcome.failure or proposal.origin == MODEL):
                self._score_for_followers(iteration, outcome)
        self._races[fidelity].observe(outcome)
        self._seconds += sum(outcome.seconds.values())
        return outcome

    def design_is_overdue(self) -> bool:
        """It goes by the outcomes' recorded times alone, so that a resumed run decides alike."""
        budget = self._job.group.stop.seconds
        self.cut_design_short = budget is not None and self._seconds >= DESIGN_SHARE * budget
        return self.cut_design_short

    def _score_for_followers(self, iteration: int, outcome: Outcome) -> None:
        for size, outcomes in self.outcomes_by_val_size.items():
            assert isinstance(self.evaluator, Evaluator), "A problem has no validation rows."
            if on_fewer_rows := self.evaluator.on_first_rows(outcome, size):
                outcomes[iteration] = on_fewer_rows

    def start_rescoring(self) -> None:
        self._races, self._reshuffles = defaultdict(lambda: Race(None)), False
        self._use_folds(self._job.splitter.rescoring_folds())

    def _use_folds(self, folds: list[Fold]) -> None:
        assert isinstance(self.evaluator, Evaluator), "A problem has no rows to resample."
        self.evaluator.use_folds(folds)

    def _fit(self, iteration: int, config: Config, fidelity: float) -> Outcome:
        if self._reshuffles:
            self._use_folds(self._job.splitter.folds(iteration))
        outcome = self.evaluator.validate(iteration, config, self._races[fidelity].bar, fidelity)
        if outcome.val:
            self._report(Validated(outcome))
            self.evaluator.add_test_loss(outcome)
        return outcome


def carry_out(job: Job, scratch: Path, report: Callable[[Report], None] = lambda message: None) -> Finished:
    started = process_time()
    for plugin in (file for file in job.group.files if isinstance(file, Plugin)):
        plugin.check_unchanged(job.files[plugin.sha256])
    evaluate = Trials(job, report)
    constant_loss = evaluate.evaluator.constant_loss()
    problem, kind = parts.make_problem(job, constant_loss, scratch), parts.optimizer_kind(job)
    problem = replace(problem, design_is_overdue=evaluate.design_is_overdue)
    space = problem.space.to_serialized_dict() if job.group.has_plugin else None
    setting_up = process_time()
    optimizer = start(kind, problem)
    setup_seconds = process_time() - setting_up
    feedback, stopping, worst = parts.make_feedback(job), parts.make_stopping(job), parts.worst_objectives(job)
    trials, reason = search(optimizer, evaluate, feedback, stopping, constant_loss, worst_objectives=worst)
    if trials:
        # Building the optimizer includes drawing its initial design.
        trials[0].propose_seconds += setup_seconds
    if job.group.resampling.selection == "two-phase":
        trials += _rescore(job, trials, evaluate, constant_loss)
    fitted_elsewhere = [t for t in trials if t.iteration <= len(job.known) or t.iteration in evaluate.reused]
    cpu_seconds = process_time() - started + sum(sum(t.outcome.seconds.values()) for t in fitted_elsewhere)
    out_of_time = reason == OUT_OF_TIME or evaluate.cut_design_short
    return Finished(
        trials, reason, constant_loss, cpu_seconds, evaluate.reused, space, out_of_time, evaluate.outcomes_by_val_size
    )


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

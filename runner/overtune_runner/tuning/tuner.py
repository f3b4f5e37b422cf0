"""Searches, blends, assesses and refits."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from time import process_time

import numpy as np

from overtune_runner.aliases import Array, Config
from overtune_runner.errors import OvertuneError
from overtune_runner.feedback import PlainFeedback
from overtune_runner.loop import search
from overtune_runner.metrics import METRICS
from overtune_runner.naming import derive_seed
from overtune_runner.optimizers.base import Proposal
from overtune_runner.optimizers.listed import Listed
from overtune_runner.stopping import FirstOf, TrialBudget
from overtune_runner.trial import Outcome
from overtune_runner.tuning.assessment import assess, refit_factor
from overtune_runner.tuning.fitting import Fitter
from overtune_runner.tuning.learners import features_of
from overtune_runner.tuning.model import Member, Model
from overtune_runner.tuning.portfolio import proposals
from overtune_runner.tuning.problem import TuningProblem
from overtune_runner.tuning.quiet import quiet_and_frugal
from overtune_runner.tuning.settings import Settings
from overtune_runner.tuning.trials import NO_TIME, Candidates


@dataclass(frozen=True)
class Report:
    """docs/tune.md describes each field. All losses are under `metric`, and a score s is the loss 1 - s."""

    metric: str
    validation_loss: float
    estimated_loss: float
    interval: tuple[float, float]
    baseline_loss: float
    learned: bool
    more_tuning_may_help: bool
    late_gain: float
    task: str
    positive: str | None
    rows: int
    trials: int
    failed_trials: int
    stop_reason: str
    members: list[Config]
    dropped: list[str]
    warnings: list[str]
    cpu_seconds: dict[str, float]


def tune(
    problem: TuningProblem, settings: Settings, started: float, on_trial: Callable[[int], None] = lambda trials: None
) -> tuple[Model, Report]:
    """The time budget counts from `started`, a reading of time.monotonic()."""
    scorer, folds, clock = problem.scorer, problem.folds, [process_time()]
    layout = problem.schema.layout(scorer.n_classes)
    fitter = Fitter(problem.X, problem.y, layout, problem.task, derive_seed(settings.seed, "learner"))
    candidates = Candidates(fitter, folds, scorer, started + settings.most_seconds)

    def evaluate(iteration: int, proposal: Proposal) -> Outcome:
        outcome = candidates.evaluate(proposal.config)
        on_trial(iteration)
        return outcome

    with quiet_and_frugal(problem.X.size):
        optimizer = Listed(proposals(problem.task, len(problem.y), derive_seed(settings.seed, "search")))
        stopping = FirstOf([TrialBudget(settings.most_trials), candidates])
        trials, reason = search(optimizer, evaluate, PlainFeedback(), stopping, constant_loss=0.0)
        failures = [trial.outcome.failure for trial in trials if trial.outcome.failure]
        if not candidates.kept:
            raise OvertuneError(
                f"every trial failed, most often with: {Counter(failures).most_common(1)[0][0].message}"
            )
        blender = candidates.affordable_blender()
        configs, weights = [candidate.config for candidate in candidates.kept], blender.weights
        decision = blender.decision(weights)
        clock.append(process_time())

        validated = problem.structure.take(np.concatenate([fold.val for fold in folds]))
        found = assess(blender, validated, refit_factor(fitter, folds, blender, configs))
        clock.append(process_time())

        features, members = _refit(fitter, configs, weights)
        clock.append(process_time())

    unit = problem.scale ** METRICS[scorer.metric].unit_power
    report = Report(
        metric=scorer.metric,
        validation_loss=unit * found.validation_loss,
        estimated_loss=unit * found.estimated_loss,
        interval=(unit * found.interval[0], unit * found.interval[1]),
        baseline_loss=unit * found.baseline_loss,
        learned=found.learned,
        more_tuning_may_help=found.more_tuning_may_help,
        late_gain=unit * found.late_gain,
        task=problem.task,
        positive=problem.classes[1] if problem.task == "binary" else None,
        rows=len(problem.y),
        trials=len(trials) - failures.count(NO_TIME),
        failed_trials=len(failures) - failures.count(NO_TIME),
        stop_reason="time" if NO_TIME in failures else reason,
        members=[
            {"weight": float(weights[m]), **configs[m]} for m in np.argsort(-weights, kind="stable") if weights[m]
        ],
        dropped=problem.dropped,
        warnings=problem.warnings,
        cpu_seconds=dict(zip(("search", "estimate", "refit"), np.diff(clock).tolist(), strict=True)),
    )
    return Model(problem.schema, scorer.n_classes, features, members, decision, problem.centre, problem.scale), report


def _refit(fitter: Fitter, configs: list[Config], weights: Array) -> tuple[dict[str, object], list[Member]]:
    fitter.forget()
    features, members, rows = {}, [], np.arange(len(fitter.y))
    chosen = [(config, float(weight)) for config, weight in zip(configs, weights, strict=True) if weight]
    # One kind of features at a time, to hold one copy of the rows.
    for kind in dict.fromkeys(features_of(config) for config, _ in chosen):
        features[kind], prepared = fitter.prepare(kind, rows)
        members += [
            Member(weight, kind, fitter.learn(config, prepared, rows))
            for config, weight in chosen
            if features_of(config) == kind
        ]
    return features, members

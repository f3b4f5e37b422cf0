"""Run the steps of `tune`: search, blend, assess and refit."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import process_time

import numpy as np

from overtune.tune.assessment import Assessment, assess, refit_factor
from overtune.tune.fitting import Fitter
from overtune.tune.learners import features_of
from overtune.tune.model import Member, Model
from overtune.tune.portfolio import proposals
from overtune.tune.problem import TuningProblem
from overtune.tune.quiet import quiet_with_thread_limit
from overtune.tune.settings import Settings
from overtune.tune.trials import NO_TIME, Candidates
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import derive_seed
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.trial import Outcome
from overtune_runner.core.types import Array, Config
from overtune_runner.optimizers.base import Proposal
from overtune_runner.optimizers.listed import Listed
from overtune_runner.search.loop import search
from overtune_runner.search.stopping import StoppingRule, trial_budget


@dataclass(frozen=True)
class Report(Assessment):
    """The result of tuning.

    Losses are measured by `metric`, and a score s is given as 1 - s. docs/tune.md describes each field.
    """

    metric: str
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


def tune_model(
    problem: TuningProblem, settings: Settings, started: float, on_trial: Callable[[int], None] = lambda trials: None
) -> tuple[Model, Report]:
    """Tune a model and return it with its report. The time budget counts from `started`, a time.monotonic() value."""
    scorer, folds, clock = problem.scorer, problem.folds, [process_time()]
    layout = problem.schema.layout(scorer.n_classes)
    fitter = Fitter(problem.X, problem.y, layout, problem.task, derive_seed(settings.seed, "learner"))
    candidates = Candidates(fitter, folds, scorer, started + settings.max_seconds)

    def evaluate(iteration: int, proposal: Proposal) -> Outcome:
        outcome = candidates.evaluate(proposal.config)
        on_trial(iteration)
        return outcome

    with quiet_with_thread_limit(problem.X.size):
        optimizer = Listed(proposals(problem.task, len(problem.y), derive_seed(settings.seed, "search")))
        stopping: list[StoppingRule] = [partial(trial_budget, settings.max_trials), candidates.reason]
        trials, reason = search(optimizer, evaluate, stopping, constant_loss=0.0)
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

    report = Report(
        metric=scorer.metric,
        **vars(found.in_unit(problem.scale ** METRICS[scorer.metric].unit_power)),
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
    # One kind of features is prepared at a time, so that only one copy of the rows is in memory.
    for kind in dict.fromkeys(features_of(config) for config, _ in chosen):
        features[kind], prepared = fitter.prepare(kind, rows)
        members += [
            Member(weight, kind, fitter.learn(config, prepared, rows))
            for config, weight in chosen
            if features_of(config) == kind
        ]
    return features, members

"""Run the steps of `tune`: search, blend, assess and refit."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import monotonic, process_time

import numpy as np

from overtune.tune.assessment import Assessment, Period, assess
from overtune.tune.blending import Blender
from overtune.tune.dependence import Dependence
from overtune.tune.fitting import Blend, Fitter
from overtune.tune.learning_curve import learning_curve
from overtune.tune.model import Model
from overtune.tune.portfolio import default_trials, proposals
from overtune.tune.problem import TuningProblem
from overtune.tune.quiet import quiet_with_thread_limit
from overtune.tune.settings import Settings
from overtune.tune.trials import NO_TIME, Candidates
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import derive_seed
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.trial import Outcome, Trial
from overtune_runner.core.types import Config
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
    threshold: float | None
    dependence: list[Dependence]
    rows: int
    trials: int
    failed_trials: int
    stop_reason: str
    members: list[Config]
    dropped: list[str]
    warnings: list[str]
    cpu_seconds: dict[str, float]


@dataclass(frozen=True)
class Tuning:
    model: Model
    report: Report
    # The rest is what the model's HTML report is made from.
    trials: list[Trial]
    blender: Blender
    half_fitted: Blend | None


def tune_model(
    problem: TuningProblem,
    settings: Settings,
    started: float,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Tuning:
    """Tune a model. The time budget counts from `started`, a time.monotonic() value."""
    scorer, folds, clock = problem.scorer, problem.folds, [process_time()]
    layout, seed = problem.schema.layout(scorer.n_classes), derive_seed(settings.seed, "learner")
    fitter = Fitter(problem.X, problem.y, layout, problem.task, seed, problem.target, problem.row_weights)
    candidates = Candidates(fitter, folds, scorer, started + settings.max_seconds)

    max_trials = settings.max_trials(default_trials(len(problem.y)))

    def evaluate(iteration: int, proposal: Proposal) -> Outcome:
        outcome = candidates.evaluate(proposal.config)
        on_progress(max(iteration / max_trials, (monotonic() - started) / settings.max_seconds))
        return outcome

    with quiet_with_thread_limit(problem.X.size, settings.jobs):
        optimizer = Listed(proposals(problem.task, len(problem.y), derive_seed(settings.seed, "search")))
        stopping: list[StoppingRule] = [partial(trial_budget, max_trials), candidates.reason]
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

        fitter.forget()
        validated = problem.structure.take(np.concatenate([fold.val for fold in folds]))
        periods = None if validated.times is None else [Period(problem.y[fold.train], len(fold.val)) for fold in folds]
        curve = learning_curve(fitter, folds, blender, configs)
        found = assess(blender, validated, curve.factor, periods)
        clock.append(process_time())

        refitted = fitter.fit_blend(configs, weights, np.arange(len(problem.y)))
        clock.append(process_time())

    report = Report(
        metric=problem.metric,
        **vars(found.in_unit(problem.target.scale ** METRICS[scorer.metric].unit_power)),
        task=problem.task,
        positive=problem.classes[1] if problem.task == "binary" else None,
        threshold=decision.threshold,
        dependence=problem.dependence,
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
    return Tuning(Model(problem.schema, refitted, decision), report, trials, blender, curve.last_blend)

"""Settings that are each valid, but make no sense together."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from overtune_runner.metrics import METRICS

if TYPE_CHECKING:
    from overtune_runner.study.spec import Experiment


def conflicts(experiment: "Experiment") -> Iterator[str]:
    e, has_problem = experiment, any(dataset.problem for dataset in experiment.datasets)
    if (e.metric == "cost") != bool(e.costs):
        yield "`metric: cost` and `costs` go together, as in `costs: {bad: {good: 5}}`."
    if e.space and e.learners:
        yield "`space` replaces the built-in space, so `learners` has nothing to choose from."
    if has_problem and (e.metric or e.space or e.learners or [r.title for r in e.resampling] != ["holdout"]):
        yield "a `problem` has its own space and losses, and takes no `metric`, `space`, `learners` or `resampling`."
    for resampling in e.resampling:
        if e.fits and e.fits < (least := resampling.fits_per_trial + resampling.rescoring_fits):
            yield f"`fits` is {e.fits}, but {resampling.title} needs at least {least}."
        if e.stop.regret and resampling.name != "cv":
            yield f"`stop: regret` needs the folds of cv, which {resampling.title} lacks."
    for optimizer in e.optimizers:
        if has_problem and (optimizer.feedback or optimizer.objectives):
            yield f"{optimizer.title} needs a fitted model or its training loss, which a `problem` does not give."
        if optimizer.initial_trials and optimizer.initial_trials >= e.iterations:
            yield f"`initial_trials` must be below `iterations` ({e.iterations}), got {optimizer.initial_trials}."
        if optimizer.name == "grid" and not (e.space or all(dataset.problem for dataset in e.datasets)):
            yield "a grid over the built-in space has over 100,000 points. Give your own `space`, or use sobol."
        if e.stop.acquisition and ("acquisition" not in optimizer.entry.options or optimizer.acquisition != "ei"):
            yield f"`stop: acquisition` needs plain expected improvement, which {optimizer.title} does not use."
        for name in filter(METRICS.__contains__, optimizer.objectives):
            if name == e.metric or (e.metric is None and name in ("accuracy", "rmse")):
                yield f"`objectives` lists {name}, which is the loss itself, or does not suit the task."

"""Expands a study into its runs."""

import math
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.extras import BOOSTERS
from overtune_runner.core.ids import derive_seed, digest
from overtune_runner.core.metrics import DEFAULT_METRICS, METRICS, default_metric
from overtune_runner.core.types import PredictionKind, Task
from overtune_runner.core.versions import RESULTS_VERSION
from overtune_runner.remedies.base import Remedy
from overtune_runner.resampling.base import ResamplingSpec
from overtune_runner.resampling.splitter import Turn
from overtune_runner.storage.trace import predictions_key, trace_key
from overtune_runner.study.attachments import FOR_ID, AttachedFile, Plugin, attached_files
from overtune_runner.study.dataset_spec import DatasetSpec, MetricChoice, metrics_in
from overtune_runner.study.optimizer_spec import OptimizerSpec
from overtune_runner.study.spec import ALL_LEARNERS, Experiment, Study

MAX_RUNS = 1_000_000


@dataclass(frozen=True)
class Group:
    """The runs of one experiment that differ only in repetition."""

    experiment: Experiment
    dataset: DatasetSpec
    optimizer: OptimizerSpec
    resampling: ResamplingSpec
    results_version: int = RESULTS_VERSION

    def __hash__(self) -> int:
        return hash((self.experiment.name, self.id))

    @property
    def files(self) -> list[AttachedFile]:
        return attached_files([self.dataset, self.optimizer, self.experiment.learners, self.experiment.space])

    @property
    def has_plugin(self) -> bool:
        return any(isinstance(file, Plugin) for file in self.files)

    @property
    def extras(self) -> list[str]:
        """The optional libraries that its runs need."""
        return (
            ["onnxruntime"] if self.dataset.yahpo else [name for name in BOOSTERS if name in self.experiment.learners]
        )

    @property
    def metric(self) -> MetricChoice | None:
        return self.experiment.metric_on(self.dataset)

    def metric_for(self, task: Task) -> str:
        return (self.metric.get(task) if isinstance(self.metric, dict) else self.metric) or default_metric(task)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The settings that decide the result. Defaults are left out, so that a new option changes no id."""
        given = self.experiment.model_dump(
            exclude={"datasets", "optimizers", "resampling"}, context=FOR_ID, mode="json"
        )
        own: dict[str, Any] = {"exclude": {"label"}, "exclude_defaults": True, "context": FOR_ID}
        optional = {key: given[key] for key in ("fits", "costs", "learners", "space")}
        if not any(METRICS[metric].needs == "costs" for metric in metrics_in(self.metric)):
            del optional["costs"]
        return {
            "dataset": self.dataset.key,
            "optimizer": self.optimizer.model_dump(**own, mode="json"),
            "resampling": self.resampling.model_dump(**own),
            "metric": None if self.metric in DEFAULT_METRICS else self.metric,
            "iterations": given["iterations"],
            "seed": given["seed"],
            "limits": self.experiment.limits.model_dump(**own),
            "results_version": self.results_version,
        } | {
            key: value for key, value in (optional | {"stop": self.experiment.stop.model_dump(**own)}).items() if value
        }

    @property
    def remedies(self) -> list[type[Remedy]]:
        return [*self.resampling.remedies.values(), *self.optimizer.remedies.values()]

    @property
    def predictions(self) -> PredictionKind:
        """The kind of validation predictions that the group's runs keep for each trial."""
        asked = self.experiment.predictions
        # Predictions are of use only where all trials share their validation rows.
        if self.dataset.is_benchmark or self.resampling.reshuffle or asked == "none":
            return "none"
        return "scores" if any(METRICS[metric].needs_scores for metric in metrics_in(self.metric)) else asked

    @property
    def planned_trials(self) -> int:
        """How many trials the budget buys if each is fitted on all its folds."""
        iterations, fits, resampling = self.experiment.iterations, self.experiment.fits, self.resampling
        return min(iterations, (fits - resampling.rescoring_fits) // resampling.fits_per_trial) if fits else iterations

    @property
    def planned_fits(self) -> int:
        return self.planned_trials * self.resampling.fits_per_trial + self.resampling.rescoring_fits

    @property
    def expected_refits(self) -> int:
        """How many trials are fitted again. Among n trials in random order, about ln(n) + 1 become the incumbent."""
        refit, trials = self.resampling.refit, self.planned_trials
        return round(math.log(trials)) + 1 if refit == "incumbents" else trials * refit

    @cached_property
    def id(self) -> str:
        return digest(self.settings)

    def __str__(self) -> str:
        space = {self.experiment.space_title} - {ALL_LEARNERS}
        return ", ".join([self.dataset.name or self.dataset.title, self.optimizer.title, self.resampling.title, *space])


@dataclass(frozen=True)
class Run:
    group: Group
    repetition: int

    @cached_property
    def id(self) -> str:
        return digest(self.group.id, self.repetition)

    @property
    def seed(self) -> int:
        """The root of the run's randomness. Optimizers share it, which pairs their runs."""
        dataset = self.group.dataset
        # A file's seed ignores its name and bytes, so saving it another way keeps the results.
        return derive_seed(self.group.experiment.seed, "file" if dataset.path else dataset.key, self.repetition)

    @property
    def turn(self) -> Turn:
        return Turn(self.group.experiment.seed, self.repetition)

    def is_stored(self, listed: Container[str]) -> bool:
        """Return whether all of the run's files are among the `listed` keys of the store."""
        return all(
            key in listed for key in (trace_key(self.id), predictions_key(self.id, self.group.predictions)) if key
        )

    def __str__(self) -> str:
        return f"{self.group}, repetition {self.repetition}"


def plan_runs(study: Study, results_version: int = RESULTS_VERSION) -> list[Run]:
    """Return every experiment's runs. A run that two experiments share is listed under both."""
    total = sum(len(e.datasets) * len(e.optimizers) * len(e.resampling) * e.repetitions for e in study.experiments)
    if total > MAX_RUNS:
        raise OvertuneError(f"The study has {total:,} runs, and the limit is {MAX_RUNS:,}. Split it.")
    groups = (
        Group(experiment, dataset, optimizer, resampling, results_version)
        for experiment in study.experiments
        for dataset, resampling, optimizer in product(experiment.datasets, experiment.resampling, experiment.optimizers)
    )
    return [Run(group, repetition) for group in groups for repetition in range(1, group.experiment.repetitions + 1)]


def distinct_runs(study: Study, results_version: int = RESULTS_VERSION) -> list[Run]:
    """Return the runs to execute: each run once for each kind of predictions that is asked of it."""
    first: dict[tuple[str, str], Run] = {}
    for run in plan_runs(study, results_version):
        first.setdefault((run.id, run.group.predictions), run)
    return list(first.values())

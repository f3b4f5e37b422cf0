"""Expands a study into its runs."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import PurePath
from typing import Any

from overtune_runner.aliases import PredictionKind
from overtune_runner.errors import OvertuneError
from overtune_runner.metrics import METRICS
from overtune_runner.naming import derive_seed, digest
from overtune_runner.results_version import RESULTS_VERSION
from overtune_runner.scoring import Costs
from overtune_runner.study.attachments import FOR_ID, AttachedFile, Plugin, attached_files
from overtune_runner.study.optimizer_spec import OptimizerSpec, StopSpec
from overtune_runner.study.spec import DatasetSpec, Experiment, Limits, ResamplingSpec, Study

MAX_RUNS = 1_000_000


@dataclass(frozen=True)
class Group:
    """The runs of one experiment that differ only in repetition."""

    experiment: str
    dataset: DatasetSpec
    optimizer: OptimizerSpec
    resampling: ResamplingSpec
    metric: str | None
    iterations: int
    seed: int
    limits: Limits
    predictions: PredictionKind
    fits: int | None = None
    costs: Costs | None = None
    stop: StopSpec = field(default_factory=StopSpec)
    learners: tuple[str | Plugin, ...] = ()
    space: Plugin | None = None
    results_version: int = RESULTS_VERSION

    def __hash__(self) -> int:
        return hash((self.experiment, self.id))

    @property
    def files(self) -> list[AttachedFile]:
        return attached_files([self.dataset, self.optimizer, self.learners, self.space])

    @property
    def has_plugin(self) -> bool:
        return any(isinstance(file, Plugin) for file in self.files)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that decides the result. Defaults are left out, so a new option changes no id."""
        optional = {
            "fits": self.fits,
            "costs": self.costs,
            "stop": self.stop.model_dump(exclude_defaults=True),
            "learners": [one if isinstance(one, str) else one.model_dump(context=FOR_ID) for one in self.learners],
            "space": self.space and self.space.model_dump(context=FOR_ID),
        }
        return {
            "dataset": self.dataset.key,
            "optimizer": self.optimizer.model_dump(
                exclude={"label"}, exclude_defaults=True, context=FOR_ID, mode="json"
            ),
            "resampling": self.resampling.model_dump(exclude={"label"}, exclude_defaults=True),
            "metric": None if self.metric in ("accuracy", "rmse") else self.metric,
            "iterations": self.iterations,
            "seed": self.seed,
            "limits": self.limits.model_dump(exclude_defaults=True),
            "results_version": self.results_version,
        } | {key: value for key, value in optional.items() if value}

    @property
    def planned_trials(self) -> int:
        """How many trials the budget buys if each is fitted on all its folds."""
        if self.fits is None:
            return self.iterations
        return min(self.iterations, (self.fits - self.resampling.rescoring_fits) // self.resampling.fits_per_trial)

    @property
    def planned_fits(self) -> int:
        return self.planned_trials * self.resampling.fits_per_trial + self.resampling.rescoring_fits

    @cached_property
    def id(self) -> str:
        return digest(self.settings)

    def __str__(self) -> str:
        spec = self.dataset
        named = spec.name or spec.builtin or (spec.problem and spec.problem.attribute)
        dataset = named or (PurePath(spec.path).name if spec.path else f"OpenML {spec.openml}")
        return f"{dataset}, {self.optimizer.title}, {self.resampling.title}"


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
        return derive_seed(self.group.seed, "file" if dataset.path else dataset.key, self.repetition)

    def __str__(self) -> str:
        return f"{self.group}, repetition {self.repetition}"


def plan_runs(study: Study, results_version: int = RESULTS_VERSION) -> list[Run]:
    """Every experiment's runs. A run that two experiments share is listed under both."""
    total = sum(len(e.datasets) * len(e.optimizers) * len(e.resampling) * e.repetitions for e in study.experiments)
    if total > MAX_RUNS:
        raise OvertuneError(f"The study has {total:,} runs, and the limit is {MAX_RUNS:,}. Split it.")
    runs = []
    for e in study.experiments:
        for dataset, resampling, optimizer in product(e.datasets, e.resampling, e.optimizers):
            group = Group(
                e.name,
                dataset,
                optimizer,
                resampling,
                e.metric,
                e.iterations,
                e.seed,
                e.limits,
                "none" if dataset.problem else _kept_predictions(e, resampling),
                e.fits,
                e.costs,
                e.stop,
                e.learners,
                e.space,
                results_version,
            )
            runs += [Run(group, repetition) for repetition in range(1, e.repetitions + 1)]
    return runs


def _kept_predictions(experiment: Experiment, resampling: ResamplingSpec) -> PredictionKind:
    # Predictions are of use only where all trials share their validation rows.
    if resampling.reshuffle or experiment.predictions == "none":
        return "none"
    return "scores" if experiment.metric and METRICS[experiment.metric].needs != "labels" else experiment.predictions


def distinct_runs(study: Study, results_version: int = RESULTS_VERSION) -> list[Run]:
    """The work to do: each run once for each kind of predictions that is asked of it."""
    first: dict[tuple[str, str], Run] = {}
    for run in plan_runs(study, results_version):
        first.setdefault((run.id, run.group.predictions), run)
    return list(first.values())

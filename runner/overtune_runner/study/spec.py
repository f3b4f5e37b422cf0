"""The schema of a study file."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from pathlib import PurePath
from typing import Annotated, Any, Self, get_args

from pydantic import BeforeValidator, ByteSize, Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from overtune_runner.core.errors import OvertuneError, unknown_choice
from overtune_runner.core.extras import BOOSTERS
from overtune_runner.core.metrics import DEFAULT_METRICS, METRICS
from overtune_runner.core.spec import ClassName, Count, Label, Spec, by_name, not_boolean, one_of
from overtune_runner.core.types import PredictionKind
from overtune_runner.resampling import RESAMPLINGS
from overtune_runner.resampling.base import ResamplingSpec
from overtune_runner.study.attachments import AttachedFile, Plugin, attached_files
from overtune_runner.study.dataset_spec import DatasetSpec, MetricChoice, metrics_in
from overtune_runner.study.optimizer_spec import OPTIMIZER_SPECS, OptimizerSpec
from overtune_runner.study.yahpo import SURROGATE_METRICS

MAX_ITERATIONS = 100_000
# The name of the built-in space with all its learners.
ALL_LEARNERS = "default"
MAX_REPETITIONS = 100_000
AnyOptimizer = Annotated[SerializeAsAny[OptimizerSpec], by_name("optimizer", OPTIMIZER_SPECS)]
AnyResampling = Annotated[SerializeAsAny[ResamplingSpec], by_name("resampling", RESAMPLINGS)]


class StopSpec(Spec):
    """Optional stopping rules. A search ends at its budget, or as soon as one of these applies."""

    seconds: Annotated[float, Field(gt=0)] | None = None
    loss: float | None = None
    patience: Count | None = None
    acquisition: Annotated[float, Field(gt=0)] | None = None
    regret: bool = False


class Limits(Spec):
    trial_seconds: Annotated[float, Field(gt=0)] = 600.0
    trial_memory: ByteSize = ByteSize(4 * 10**9)

    @field_validator("trial_memory")
    @classmethod
    def _needs_a_unit(cls, size: ByteSize) -> ByteSize:
        if size < 10**7:
            raise ValueError(f"must be at least 10MB, got {int(size)} bytes. Give a unit, as in 4GB.")
        return size


def _plugin_or_name(learner: Any, info: ValidationInfo) -> Any:
    is_plugin = isinstance(learner, dict) or ".py" in str(learner)
    if is_plugin:
        return Plugin.model_validate(learner, context=info.context)
    return learner.lower() if str(learner).lower() in BOOSTERS else learner


def _is_one_plugin(space: Any) -> bool:
    return not isinstance(space, list | str) or ".py" in space


def space_title(settings: dict[str, Any]) -> str:
    """Name the space of an experiment or a run, given its settings as plain data."""
    parts = [settings["space"]] if settings.get("space") else settings.get("learners") or [ALL_LEARNERS]
    return "+".join(part if isinstance(part, str) else part["attribute"] for part in parts)


class Experiment(Spec):
    name: Label
    datasets: Annotated[list[DatasetSpec], Field(min_length=1)]
    optimizers: list[AnyOptimizer] = Field(default=["random", "bo", "bo-tho"], min_length=1, validate_default=True)
    resampling: list[AnyResampling] = Field(default=["holdout"], min_length=1, validate_default=True)
    metric: MetricChoice | None = None
    costs: dict[ClassName, dict[ClassName, Annotated[float, Field(ge=0)]]] | None = None
    repetitions: Annotated[Count, Field(le=MAX_REPETITIONS)] = 10
    iterations: Annotated[Count, Field(le=MAX_ITERATIONS)] = 250
    fits: Count | None = None
    stop: StopSpec = Field(default_factory=StopSpec)
    learners: tuple[Annotated[str | Plugin, BeforeValidator(_plugin_or_name)], ...] = ()
    space: Plugin | None = None
    # A list under `space` lands here, and the study then makes an experiment of each entry.
    spaces: tuple[Annotated[str | Plugin, BeforeValidator(_plugin_or_name)], ...] = Field(default=(), exclude=True)
    seed: Annotated[int, BeforeValidator(not_boolean)] = 0
    predictions: Annotated[PredictionKind, one_of("kind of predictions", get_args(PredictionKind))] = "labels"
    limits: Limits = Field(default_factory=Limits)

    @model_validator(mode="wrap")
    @classmethod
    def _check_combination(cls, given: Any, validate: Any) -> Any:
        if isinstance(given, dict) and "space" in given and not _is_one_plugin(space := given["space"]):
            given = given | {"space": None, "spaces": (entries := space if isinstance(space, list) else [space])}
            if any(isinstance(entry, list) for entry in entries):
                raise ValueError(
                    "`space` holds a list. For a space of several learners, give an experiment `learners`."
                )
            _refuse_repeats(map(str, entries), "List each entry of `space` once")
        experiment = validate(given)
        if "optimizers" not in experiment.model_fields_set and any(one.is_benchmark for one in experiment.datasets):
            # Thresholdout needs a training loss.
            plain = [optimizer for optimizer in experiment.optimizers if not optimizer.remedies]
            experiment = experiment.model_copy(update={"optimizers": plain})
        if experiment.spaces and experiment.learners:
            raise ValueError("`space` lists the spaces, so `learners` has nothing to choose from.")
        for reason in (reason for part in experiment.by_space() for reason in _conflicts(part)):
            raise ValueError(reason)
        return experiment

    def by_space(self) -> list[Self]:
        """Return one experiment for each entry of a list under `space`, or else this one alone."""
        parts = []
        for space in self.spaces:
            own = {"space": space} if isinstance(space, Plugin) else {"learners": (space,) * (space != ALL_LEARNERS)}
            name = f"{self.name}: {getattr(space, 'attribute', space)}" if len(self.spaces) > 1 else self.name
            parts.append(self.model_copy(update={"name": name, "spaces": (), **own}))
        return parts or [self]

    def metric_on(self, dataset: DatasetSpec) -> MetricChoice | None:
        return dataset.metric or self.metric or (SURROGATE_METRICS[0] if dataset.yahpo else None)

    @property
    def space_title(self) -> str:
        return space_title(self.model_dump(include={"space", "learners"}))

    @field_validator("datasets", "optimizers", "resampling", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: object) -> object:
        return value if isinstance(value, list) else [value]

    @field_validator("datasets")
    @classmethod
    def _distinct_datasets(cls, datasets: list[DatasetSpec]) -> list[DatasetSpec]:
        _refuse_repeats((dataset.key for dataset in datasets if not dataset.path), "Remove one")
        return datasets

    @field_validator("optimizers", "resampling")
    @classmethod
    def _distinct_titles(cls, specs: list[Any]) -> list[Any]:
        _refuse_repeats((spec.title for spec in specs), "Remove one, or give each its own `label`")
        return specs


class Baseline(Spec):
    """The arm that every other is compared with. Each key holds the label of one of the study's entries."""

    shorthand = "optimizer"
    optimizer: Label | None = None
    resampling: Label | None = None
    space: Label | None = None


class Study(Spec):
    name: Label
    experiments: Annotated[list[Experiment], Field(min_length=1)]
    baseline: Baseline | None = None

    @field_validator("experiments")
    @classmethod
    def _distinct_names(cls, experiments: list[Experiment]) -> list[Experiment]:
        experiments = [part for experiment in experiments for part in experiment.by_space()]
        _refuse_repeats((experiment.name for experiment in experiments), "Give each its own `name`")
        return experiments

    @field_validator("baseline")
    @classmethod
    def _baseline_is_run(cls, baseline: Baseline | None, info: ValidationInfo) -> Baseline | None:
        arms = [
            {"optimizer": optimizer.title, "resampling": resampling.title, "space": e.space_title}
            for e in info.data.get("experiments", [])
            for optimizer, resampling in product(e.optimizers, e.resampling)
        ]
        for factor, label in baseline.model_dump(exclude_none=True).items() if baseline and arms else ():
            if label not in (labels := dict.fromkeys(arm[factor] for arm in arms)):
                meant = [other for other in arms[0] if any(arm[other] == label for arm in arms)]
                hint = f"{label!r} is no {factor}. Write `baseline: {{{meant[0]}: {label}}}`." if meant else None
                raise ValueError(hint or unknown_choice(factor, label, labels))
            arms = [arm for arm in arms if arm[factor] == label]
        return baseline

    @classmethod
    def from_stored(cls, data: dict[str, Any]) -> Self:
        """Read what `portable` wrote. Up to 0.2.0, each entry also held the defaults of the other kinds' options."""
        for experiment in data["experiments"]:
            for key, classes in (("optimizers", OPTIMIZER_SPECS), ("resampling", RESAMPLINGS)):
                for entry in experiment.get(key, []):
                    for option in set(entry).difference(classes.get(entry["name"], Spec).known_keys(), ["name"]):
                        del entry[option]
        return cls.model_validate(data)

    @property
    def datasets(self) -> dict[str, DatasetSpec]:
        return {dataset.key: dataset for experiment in self.experiments for dataset in experiment.datasets}

    @property
    def files(self) -> list[AttachedFile]:
        return attached_files(self)

    def portable(self, defaults: bool = True, paths: dict[tuple[str, str], str] | None = None) -> dict[str, Any]:
        """The study as plain data. A store gets published, so it holds a file's name but not its folder.

        `paths` gives attached files other paths, by their name and hash.
        """
        bare = self.replace_datasets(lambda d: [d.model_copy(update={"path": d.path and PurePath(d.path).name})])
        return bare.model_dump(
            mode="json", exclude_none=True, exclude_defaults=not defaults, context={"paths": paths or {}}
        )

    def with_repetitions(self, counts: Callable[[Experiment], int]) -> Self:
        """Return the study with each experiment's repetitions capped at `counts(experiment)`."""
        capped = [e.model_copy(update={"repetitions": min(e.repetitions, counts(e))}) for e in self.experiments]
        return self.model_copy(update={"experiments": capped})

    def replace_datasets(self, replace: Callable[[DatasetSpec], list[DatasetSpec]]) -> Self:
        experiments = []
        for experiment in self.experiments:
            datasets: dict[str, DatasetSpec] = {}
            for new in (new for old in experiment.datasets for new in replace(old)):
                if datasets.get(new.key, new).metric != new.metric:
                    raise OvertuneError(f"{new.title} is listed with two metrics. Give each its own experiment.")
                datasets[new.key] = new
            experiments.append(experiment.model_copy(update={"datasets": list(datasets.values())}))
        return self.model_copy(update={"experiments": experiments})


def _conflicts(e: Experiment) -> Iterator[str]:
    """Yield a message for each set of settings that are valid alone but make no sense together."""
    has_problem = any(dataset.is_benchmark for dataset in e.datasets)
    all_are_problems = all(dataset.is_benchmark for dataset in e.datasets)
    metrics = {metric for dataset in e.datasets for metric in metrics_in(e.metric_on(dataset)) or DEFAULT_METRICS}
    if any(METRICS[metric].needs == "costs" for metric in metrics) != bool(e.costs):
        yield "`metric: cost` and `costs` go together, as in `costs: {bad: {good: 5}}`."
    if e.space and e.learners:
        yield "`space` replaces the built-in space, so `learners` has nothing to choose from."
    if len(e.learners) > 1 and (booster := next(filter(BOOSTERS.__contains__, e.learners), None)):
        yield f"{booster} is a space of its own, so list it under `space` instead of `learners`."
    has_other_rows = [(r.title, r.refit) for r in e.resampling] != [("holdout", False)]
    has_metric = any(dataset.problem and e.metric_on(dataset) for dataset in e.datasets)
    if has_problem and (has_metric or e.space or e.learners or has_other_rows):
        yield (
            "a `problem` or `yahpo` task has its own space and losses, so it takes no `space`, `learners` or "
            "`resampling`, and a `problem` takes no `metric`. Give it an experiment of its own."
        )
    if any(dataset.yahpo and e.metric_on(dataset) not in SURROGATE_METRICS for dataset in e.datasets):
        yield f"the `metric` of a `yahpo` task is {' or '.join(SURROGATE_METRICS)}, as it has no other test score."
    searches = [r.model_dump(exclude={"label", "refit"}) for r in e.resampling]
    if any(r.refit and searches.count(own) > 1 for r, own in zip(e.resampling, searches, strict=True)):
        yield "two resamplings differ only in `refit`, which records both test protocols. Keep the one that has it."
    for resampling in e.resampling:
        if sum(resampling.shares) >= 1 and not (resampling.outer_folds or all(one.openml_task for one in e.datasets)):
            yield f"the shares of {resampling.title} leave no rows to test on. Lower them, or add `outer_folds`."
        if e.fits and e.fits < (least := resampling.fits_per_trial + resampling.rescoring_fits):
            yield f"`fits` is {e.fits}, but {resampling.title} needs at least {least}."
        if e.stop.regret and resampling.n_folds == 1:
            yield f"`stop: regret` needs the folds of cv, which {resampling.title} lacks."
    for optimizer in e.optimizers:
        if has_problem and (optimizer.remedies or optimizer.objectives):
            yield f"{optimizer.title} needs a fitted model or its training loss, which a benchmark does not give."
        if (initial_trials := optimizer.option("initial_trials") or 0) >= e.iterations:
            yield f"`initial_trials` must be below `iterations` ({e.iterations}), got {initial_trials}."
        if optimizer.option("points") and not (e.space or e.space_title in BOOSTERS or all_are_problems):
            yield "a grid over the built-in space has over 100,000 points. Give your own `space`, or use sobol."
        if e.stop.acquisition and optimizer.option("acquisition") != "ei":
            yield f"`stop: acquisition` needs plain expected improvement, which {optimizer.title} does not use."
        for name in filter(METRICS.__contains__, optimizer.objectives):
            if name in metrics:
                yield f"`objectives` lists {name}, which is the loss itself, or does not suit the task."


def _refuse_repeats(names: Iterable[str], remedy: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{name!r} is listed {count} times. {remedy}.")

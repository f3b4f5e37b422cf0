"""What a study file may say."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    ByteSize,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from overtune_runner.aliases import PredictionKind
from overtune_runner.metrics import METRICS
from overtune_runner.naming import digest
from overtune_runner.study.attachments import FOR_ID, AttachedFile, Plugin, attached_files
from overtune_runner.study.conflicts import conflicts
from overtune_runner.study.fields import ClassName, Count, Label, Spec, not_boolean, one_of
from overtune_runner.study.optimizer_spec import OptimizerSpec, StopSpec

BUILTIN_DATASETS = ("breast_cancer", "diabetes", "digits", "iris", "wine")
DEFAULT_FOLDS = 10
MAX_ITERATIONS = 100_000
MAX_REPETITIONS = 100_000
# Two-phase selection scores this many trials again, each on this many splits.
RESCORED_TRIALS, RESCORING_SPLITS = 50, 10


def _one_character(given: object) -> str:
    separator = "\t" if given in ("\\t", "tab") else str(given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise ValueError(f"must be one ASCII character other than a quote or a line break, got {given!r}.")
    return separator


class ReadOptions(Spec):
    """Settles what a text file leaves ambiguous."""

    separator: Annotated[str, BeforeValidator(_one_character)] | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    quotes: bool | None = None
    last_year: Annotated[int, Field(ge=1900, le=2200)] | None = None
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()


class ColumnOptions(ReadOptions):
    """What each of a table's columns is for."""

    target: str | None = None
    task: Annotated[str, one_of("task", ("classification", "regression"))] | None = None
    class_case: Annotated[str, one_of("class_case", ("keep", "merge"))] | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    # Columns that shape the splits, and are not features.
    group: str | None = None
    time: str | None = None

    @model_validator(mode="after")
    def _check_split(self) -> Self:
        if self.group and self.time:
            raise ValueError(
                "give `group` if the model will meet new groups, or `time` if it will meet later rows, not both."
            )
        return self


class DatasetSpec(ColumnOptions):
    shorthand = "openml"
    openml: Count | None = None
    suite: Annotated[str, Field(pattern=r"^[\w-]+$")] | None = None
    builtin: Annotated[str, one_of("bundled dataset", BUILTIN_DATASETS)] | None = None
    path: str | None = None
    problem: Plugin | None = None
    options: dict[str, Any] = Field(default={})
    name: Label | None = None
    # The file's content hash. It is filled in on reading, and lets a pod do without the file.
    sha256: str | None = None
    # Filled in too. With another value, the store's copy of the file is not used, as it may have been misread.
    reader_version: int = 1

    @field_validator("openml", mode="before")
    @classmethod
    def _explain_bare_names(cls, value: object) -> object:
        if isinstance(value, str) and not value.strip().isdigit():
            form = f"builtin: {value}" if value in BUILTIN_DATASETS else f"path: {value}, target: COLUMN"
            raise ValueError(f"{value!r} is not an OpenML id. Did you mean {{{form}}}?")
        return value

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if sum(source is not None for source in (self.openml, self.suite, self.builtin, self.path, self.problem)) != 1:
            raise ValueError("give exactly one of `openml`, `suite`, `builtin`, `path` and `problem`.")
        if self.problem is None:
            self._refuse(["options"], "applies only with `problem`")
        if self.path is None:
            self._refuse([*ColumnOptions.model_fields, "sha256"], "applies only with `path`")
        elif self.target is None:
            raise ValueError("a data file needs `target`, the column to predict.")
        if self.suite:
            self._refuse(["name"], "does not apply to a suite")
        return self

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def key(self) -> str:
        """Names the data in the store and in run ids."""
        if self.path:
            return "file-" + digest(self.model_dump(exclude={"path", "name"}, exclude_defaults=True))
        if self.problem:
            return "problem-" + digest(self.model_dump(include={"problem", "options"}, context=FOR_ID))
        if self.suite:
            return f"suite-{self.suite}"
        return f"openml-{self.openml}" if self.openml else f"builtin-{self.builtin}"


class ResamplingSpec(Spec):
    shorthand = "name"
    name: Annotated[str, one_of("resampling", ("holdout", "cv"))]
    label: Label | None = None
    train_size: Annotated[Count, Field(ge=4)] | None = None
    val_size: Count | None = None
    reserve: Count | None = None
    folds: Annotated[Count, Field(ge=2, le=100)] = DEFAULT_FOLDS
    stratify: bool = False
    repeats: Annotated[Count, Field(le=100)] = 1
    reshuffle: bool = False
    racing: Annotated[str, one_of("racing", ("aggressive", "forgiving"))] | None = None
    selection: Annotated[str, one_of("selection", ("set", "two-phase"))] | None = None

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.name != "cv":
            self._refuse(["folds"], "applies to cv, not to holdout")
        if self.fits_per_trial == 1:
            self._refuse(["racing"], "needs several fits per trial: cv, or `repeats`")
        return self

    @property
    def fits_per_trial(self) -> int:
        return (self.folds if self.name == "cv" else 1) * self.repeats

    @property
    def rescoring_fits(self) -> int:
        return RESCORED_TRIALS * RESCORING_SPLITS if self.selection == "two-phase" else 0

    @property
    def title(self) -> str:
        sizes = (("train", self.train_size), ("val", self.val_size), ("reserve", self.reserve))
        base = f"cv{self.folds}" if self.name == "cv" else self.name
        options = (
            self.repeats > 1 and f"x{self.repeats}",
            self.stratify and "stratified",
            self.reshuffle and "reshuffled",
            self.racing and f"{self.racing}-racing",
            "selection-set" if self.selection == "set" else self.selection,
            *(f"{word}{size}" for word, size in sizes if size),
        )
        return self.label or "-".join([base, *(str(option) for option in options if option)])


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
    return Plugin.model_validate(learner, context=info.context) if is_plugin else learner


class Experiment(Spec):
    name: Label
    datasets: Annotated[list[DatasetSpec], Field(min_length=1)]
    optimizers: Annotated[list[OptimizerSpec], Field(min_length=1)] = Field(
        default_factory=lambda: [OptimizerSpec(name=name) for name in ("random", "bo", "bo-tho")]
    )
    resampling: Annotated[list[ResamplingSpec], Field(min_length=1)] = Field(
        default_factory=lambda: [ResamplingSpec(name="holdout")]
    )
    metric: Annotated[str, one_of("metric", METRICS)] | None = None
    costs: dict[ClassName, dict[ClassName, Annotated[float, Field(ge=0)]]] | None = None
    repetitions: Annotated[Count, Field(le=MAX_REPETITIONS)] = 10
    iterations: Annotated[Count, Field(le=MAX_ITERATIONS)] = 250
    fits: Count | None = None
    stop: StopSpec = Field(default_factory=StopSpec)
    learners: tuple[Annotated[str | Plugin, BeforeValidator(_plugin_or_name)], ...] = ()
    space: Plugin | None = None
    seed: Annotated[int, BeforeValidator(not_boolean)] = 0
    predictions: Annotated[PredictionKind, one_of("kind of predictions", get_args(PredictionKind))] = "labels"
    limits: Limits = Field(default_factory=Limits)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        for reason in conflicts(self):
            raise ValueError(reason)
        return self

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
        _refuse_repeats((spec.title for spec in specs), "Give each its own `label`")
        return specs


class Study(Spec):
    name: Label
    experiments: Annotated[list[Experiment], Field(min_length=1)]

    @field_validator("experiments")
    @classmethod
    def _distinct_names(cls, experiments: list[Experiment]) -> list[Experiment]:
        _refuse_repeats((experiment.name for experiment in experiments), "Give each its own `name`")
        return experiments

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
        """With at most that many in each experiment."""
        capped = [e.model_copy(update={"repetitions": min(e.repetitions, counts(e))}) for e in self.experiments]
        return self.model_copy(update={"experiments": capped})

    def replace_datasets(self, replace: Callable[[DatasetSpec], list[DatasetSpec]]) -> Self:
        experiments = []
        for experiment in self.experiments:
            datasets = {new.key: new for old in experiment.datasets for new in replace(old)}
            experiments.append(experiment.model_copy(update={"datasets": list(datasets.values())}))
        return self.model_copy(update={"experiments": experiments})


def _refuse_repeats(names: Iterable[str], remedy: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{name!r} is listed {count} times. {remedy}.")

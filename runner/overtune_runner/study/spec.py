"""What a study file may say."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from overtune_runner.aliases import PredictionKind
from overtune_runner.errors import unknown
from overtune_runner.metrics import METRICS
from overtune_runner.naming import digest
from overtune_runner.optimizers import OPTIMIZERS

BUILTIN_DATASETS = ("breast_cancer", "diabetes", "digits", "iris", "wine")
DEFAULT_NOISE_RATE = 0.25
DEFAULT_FOLDS = 10
MAX_ITERATIONS = 100_000
MAX_REPETITIONS = 100_000


def one_of(kind: str, choices: Iterable[str]) -> BeforeValidator:
    def check(value: object) -> str:
        name = str(value).strip().lower()
        if name not in choices:
            raise ValueError(unknown(kind, value, choices))
        return name

    return BeforeValidator(check)


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, got {value!r}.")
    return value


Count = Annotated[int, BeforeValidator(_not_boolean), Field(ge=1)]
Label = Annotated[str, Field(min_length=1, max_length=100)]


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)
    # The key that a bare value stands for, as `bo` stands for `{name: bo}`.
    shorthand: ClassVar[str | None] = None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {cls.shorthand: given} if cls.shorthand else given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return given

    def _refuse(self, keys: Iterable[str], reason: str) -> None:
        for key in keys:
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"`{key}` {reason}.")


class ReadOptions(Spec):
    """Settles what a text file leaves ambiguous."""

    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    categorical: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()


class DatasetSpec(ReadOptions):
    shorthand = "openml"
    openml: Count | None = None
    suite: Annotated[str, Field(pattern=r"^[\w-]+$")] | None = None
    builtin: Annotated[str, one_of("bundled dataset", BUILTIN_DATASETS)] | None = None
    path: str | None = None
    target: str | None = None
    task: Annotated[str, one_of("task", ("classification", "regression"))] | None = None
    name: Label | None = None
    # The file's content hash. It is filled in on reading, and lets a pod do without the file.
    sha256: str | None = None

    @field_validator("openml", mode="before")
    @classmethod
    def _explain_bare_names(cls, value: object) -> object:
        if isinstance(value, str) and not value.strip().isdigit():
            form = f"builtin: {value}" if value in BUILTIN_DATASETS else f"path: {value}, target: COLUMN"
            raise ValueError(f"{value!r} is not an OpenML id. Did you mean {{{form}}}?")
        return value

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if sum(source is not None for source in (self.openml, self.suite, self.builtin, self.path)) != 1:
            raise ValueError("give exactly one of `openml`, `suite`, `builtin` and `path`.")
        if self.path is None:
            self._refuse([*ReadOptions.model_fields, "target", "task", "sha256"], "applies only with `path`")
        elif self.target is None:
            raise ValueError("a data file needs `target`, the column to predict.")
        if self.suite:
            self._refuse(["name"], "does not apply to a suite")
        return self

    @property
    def key(self) -> str:
        """Names the data in the store and in run ids."""
        if self.path:
            return "file-" + digest(self.model_dump(exclude={"path", "name"}, exclude_defaults=True))
        if self.suite:
            return f"suite-{self.suite}"
        return f"openml-{self.openml}" if self.openml else f"builtin-{self.builtin}"


class OptimizerSpec(Spec):
    shorthand = "name"
    name: Annotated[str, one_of("optimizer", OPTIMIZERS)]
    label: Label | None = None
    noise_rate: Annotated[float, Field(gt=0)] = DEFAULT_NOISE_RATE
    scale: Annotated[str, one_of("scale", ("target", "none"))] = "target"

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if not OPTIMIZERS[self.name].thresholdout:
            self._refuse(["noise_rate", "scale"], f"applies to bo-tho, not to {self.name}")
        return self

    @property
    def title(self) -> str:
        rate = "" if self.noise_rate == DEFAULT_NOISE_RATE else f"-{self.noise_rate:g}"
        return self.label or self.name + rate


class ResamplingSpec(Spec):
    shorthand = "name"
    name: Annotated[str, one_of("resampling", ("holdout", "cv"))]
    label: Label | None = None
    train_size: Annotated[Count, Field(ge=4)] | None = None
    val_size: Count | None = None
    reserve: Count | None = None
    folds: Annotated[Count, Field(ge=2, le=100)] = DEFAULT_FOLDS

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.name != "cv":
            self._refuse(["folds"], "applies to cv, not to holdout")
        return self

    @property
    def fits_per_trial(self) -> int:
        return self.folds if self.name == "cv" else 1

    @property
    def title(self) -> str:
        sizes = (("train", self.train_size), ("val", self.val_size), ("reserve", self.reserve))
        base = f"cv{self.folds}" if self.name == "cv" else self.name
        return self.label or base + "".join(f"-{word}{size}" for word, size in sizes if size)


class Limits(Spec):
    trial_seconds: Annotated[float, Field(gt=0)] = 600.0
    trial_memory: ByteSize = ByteSize(4 * 10**9)

    @field_validator("trial_memory")
    @classmethod
    def _needs_a_unit(cls, size: ByteSize) -> ByteSize:
        if size < 10**7:
            raise ValueError(f"must be at least 10MB, got {int(size)} bytes. Give a unit, as in 4GB.")
        return size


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
    repetitions: Annotated[Count, Field(le=MAX_REPETITIONS)] = 10
    iterations: Annotated[Count, Field(le=MAX_ITERATIONS)] = 250
    seed: Annotated[int, BeforeValidator(_not_boolean)] = 0
    predictions: Annotated[PredictionKind, one_of("kind of predictions", get_args(PredictionKind))] = "labels"
    limits: Limits = Field(default_factory=Limits)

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

    def portable(self, defaults: bool = True) -> dict[str, Any]:
        """The study as plain data. A store gets published, so it holds a file's name but not its folder."""
        bare = self.replace_datasets(lambda d: [d.model_copy(update={"path": d.path and PurePath(d.path).name})])
        return bare.model_dump(mode="json", exclude_none=True, exclude_defaults=not defaults)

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

"""A study file's entry for a dataset, and the choice of its metric."""

from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from overtune_runner.core.ids import digest
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.spec import Count, Label, chosen, one_of
from overtune_runner.core.types import TASKS
from overtune_runner.study.attachments import FOR_ID, AttachedFile, Plugin
from overtune_runner.study.table_options import ColumnOptions
from overtune_runner.study.yahpo import SCENARIOS

BUILTIN_DATASETS = ("breast_cancer", "diabetes", "digits", "iris", "wine")
SOURCES = ("openml", "openml_task", "suite", "task_suite", "builtin", "path", "problem", "yahpo")


def _metric_choice(given: Any) -> str | dict[str, str]:
    if not isinstance(given, dict):
        return chosen("metric", METRICS, given)
    both = dict.fromkeys(("binary", "multiclass"), given["classification"]) if "classification" in given else {}
    by_task = both | {task: metric for task, metric in given.items() if task != "classification"}
    return {chosen("task", TASKS, task): chosen("metric", METRICS, metric) for task, metric in by_task.items()}


# This is one metric, or one for each kind of task.
MetricChoice = Annotated[str | dict[str, str], BeforeValidator(_metric_choice)]
SuiteName = Annotated[str, Field(pattern=r"^[\w-]+$")]


def metrics_in(choice: MetricChoice | None) -> list[str]:
    return list(choice.values()) if isinstance(choice, dict) else [choice] if choice else []


class DatasetSpec(ColumnOptions):
    shorthand = "openml"
    openml: Count | None = None
    openml_task: Count | None = None
    suite: SuiteName | None = None
    task_suite: SuiteName | None = None
    builtin: Annotated[str, one_of("bundled dataset", BUILTIN_DATASETS)] | None = None
    path: str | None = None
    problem: Plugin | None = None
    options: dict[str, Any] = Field(default={})
    yahpo: Annotated[str, one_of("scenario", SCENARIOS)] | None = None
    instance: str | None = None
    # On reading, these files take the place of a YAHPO entry's `path`, so that they reach a cluster through the store.
    surrogate: tuple[AttachedFile, ...] = ()
    name: Label | None = None
    metric: MetricChoice | None = None
    # The file's content hash. It is filled in on reading, and lets a pod do without the file.
    sha256: str | None = None
    # This is filled in on reading. A stored copy from another version is not used, as it may have been misread.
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
        given = {source for source in SOURCES if getattr(self, source) is not None}
        if len(given) != 1 and given != {"yahpo", "path"}:
            raise ValueError(f"give exactly one of {', '.join(f'`{source}`' for source in SOURCES)}.")
        if self.problem is None:
            self._refuse(["options"], "applies only with `problem`")
        if self.yahpo is None:
            self._refuse(["instance", "surrogate"], "applies only with `yahpo`")
        elif not (self.path or self.surrogate):
            raise ValueError("`yahpo` needs `path`, the folder with your copy of YAHPO Gym's data.")
        if given != {"path"}:
            self._refuse([*ColumnOptions.model_fields, "sha256"], "applies only with `path`, for a data file")
        elif self.target is None:
            raise ValueError("a data file needs `target`, the column to predict.")
        if self.is_suite or (self.yahpo and not self.instance):
            self._refuse(["name"], "does not apply to a suite")
        return self

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def is_suite(self) -> bool:
        return bool(self.suite or self.task_suite)

    @property
    def is_benchmark(self) -> bool:
        """Whether a function gives its losses, so that it has no rows."""
        return bool(self.problem or self.yahpo)

    @property
    def key(self) -> str:
        """The name of the data in the store and in run ids."""
        if self.yahpo:
            return f"{self.yahpo}-{self.instance}-{digest([file.sha256 for file in self.surrogate])}"
        if self.path:
            return "file-" + digest(self.model_dump(exclude={"path", "name", "metric"}, exclude_defaults=True))
        if self.problem:
            return "problem-" + digest(self.model_dump(include={"problem", "options"}, context=FOR_ID))
        return next(f"{source}-{value}" for source in SOURCES if (value := getattr(self, source)))

    @property
    def title(self) -> str:
        """What messages call it before its data is loaded."""
        if self.yahpo:
            return f"{self.yahpo} {self.instance}"
        if self.problem:
            return self.problem.attribute + "".join(f" {value}" for value in self.options.values())
        if self.path:
            return PurePath(self.path).name
        return self.builtin or (f"OpenML task {self.openml_task}" if self.openml_task else f"OpenML {self.openml}")

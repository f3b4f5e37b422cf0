"""What a study file may say about an optimizer, and about when it stops."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from overtune_runner.metrics import METRICS
from overtune_runner.optimizers import OPTIMIZERS, Entry
from overtune_runner.study.attachments import AttachedFile, Plugin
from overtune_runner.study.fields import Count, Label, Spec, one_of

DEFAULT_NOISE_RATE = 0.25
PLUGIN = "plugin"
PLUGIN_ENTRY = Entry("", "plug-in", ("options",), has_model=False)
# What can be minimized beside the loss, apart from a second metric.
MEASURES = ("predict_time", "features", "interaction", "complexity")
SECOND_METRICS = [name for name, metric in METRICS.items() if metric.needs == "labels" and name != "cost"]
SOME_ONLY = {"options", *(option for entry in OPTIMIZERS.values() for option in entry.options)}


class OptimizerSpec(Spec):
    shorthand = "name"
    name: Annotated[str, one_of("optimizer", [*OPTIMIZERS, PLUGIN])]
    label: Label | None = None
    plugin: Plugin | None = None
    options: dict[str, Any] = Field(default={})
    noise_rate: Annotated[float, Field(gt=0)] = DEFAULT_NOISE_RATE
    scale: Annotated[str, one_of("scale", ("target", "none"))] = "target"
    thresholdout: Annotated[str, one_of("thresholdout", ("laplace", "gaussian", "adaptive"))] | None = None
    risk: AttachedFile | None = None
    warm_start: AttachedFile | None = None
    objectives: tuple[Annotated[str, one_of("objective", [*MEASURES, *SECOND_METRICS])], ...] = ()
    acquisition: Annotated[str, one_of("acquisition", ("ei", "lcb"))] = "ei"
    batch: Count | None = None
    initial_trials: Count | None = None
    points: Annotated[Count, Field(ge=2)] = 3
    population: Annotated[Count, Field(ge=2)] = 10
    min_fidelity: Annotated[float, Field(ge=0.001, lt=1)] = 0.1
    rate: Annotated[Count, Field(ge=2)] = 3
    prior: dict[str, Any] | None = None
    prior_width: Annotated[float, Field(ge=0.001, le=0.5)] = 0.2
    beta: Annotated[float, Field(gt=0)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_plugin_needs_no_name(cls, given: Any) -> Any:
        return {"name": PLUGIN, **given} if isinstance(given, dict) and given.get(PLUGIN) else given

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if (self.name == PLUGIN) != bool(self.plugin):
            raise ValueError("give either `name` or `plugin: FILE.py:CLASS`.")
        for option in sorted(SOME_ONLY.difference(self.entry.options)):
            takers = [name for name, entry in OPTIMIZERS.items() if option in entry.options] or ["plug-ins"]
            self._refuse([option], f"applies to {', '.join(takers)}, not to {self.name}")
        if self.entry.needs and not getattr(self, self.entry.needs):
            raise ValueError(f"{self.name} needs `{self.entry.needs}`.")
        if not self.feedback:
            self._refuse(["noise_rate", "scale"], f"applies to bo-tho or with `thresholdout`, not to {self.name}")
        elif self.feedback == "gaussian":
            self._refuse(["noise_rate"], "does not apply to Gaussian thresholdout, whose noise is fixed")
        elif self.feedback == "adaptive":
            self._refuse(["scale"], "does not apply to adaptive thresholdout, which measures its own")
        if self.acquisition == "lcb":
            self._refuse(["risk"], "discounts expected improvement, not a confidence bound")
        if self.min_fidelity * self.rate > 1:
            raise ValueError("`min_fidelity` times `rate` is above 1, which leaves only one rung.")
        if len(set(self.objectives)) < len(self.objectives) or len(self.objectives) > 3:
            raise ValueError("`objectives` takes up to three, each once.")
        return self

    @property
    def entry(self) -> Entry:
        return OPTIMIZERS.get(self.name, PLUGIN_ENTRY)

    @property
    def feedback(self) -> str | None:
        return self.entry.feedback(self.thresholdout)

    @property
    def title(self) -> str:
        parts = (
            self.plugin.attribute if self.plugin else self.name,
            self.acquisition == "lcb" and "lcb",
            self.batch and f"q{self.batch}",
            self.initial_trials and f"init{self.initial_trials}",
            self.thresholdout and f"{self.thresholdout}-tho",
            self.risk and "risk",
            self.warm_start and "warm",
            self.noise_rate != DEFAULT_NOISE_RATE and f"{self.noise_rate:g}",
        )
        return self.label or "-".join(str(part) for part in parts if part)


class StopSpec(Spec):
    """A search ends at its budget, or at the first of these."""

    seconds: Annotated[float, Field(gt=0)] | None = None
    loss: float | None = None
    patience: Count | None = None
    acquisition: Annotated[float, Field(gt=0)] | None = None
    regret: bool = False

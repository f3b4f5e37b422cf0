"""The optimizers by name, each with the options that a study file may give it."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from overtune_runner.core.metrics import RECORDED_METRICS
from overtune_runner.core.spec import Count, Label, one_of
from overtune_runner.remedies import OPTIMIZER_REMEDIES
from overtune_runner.remedies.base import Remedy, SpecWithRemedies
from overtune_runner.study.attachments import AttachedFile, Plugin

DEFAULT_NOISE_RATE = 0.25
# What can be minimized beside the loss, apart from a second metric.
MEASURES = ("predict_time", "features", "interaction", "complexity")


class OptimizerSpec(SpecWithRemedies):
    """The options that every optimizer takes."""

    offered = OPTIMIZER_REMEDIES
    name: str
    label: Label | None = None
    warm_start: AttachedFile | None = None
    objectives: tuple[Annotated[str, one_of("objective", [*MEASURES, *RECORDED_METRICS])], ...] = ()
    noise_rate: Annotated[float, Field(gt=0)] = DEFAULT_NOISE_RATE
    scale: Annotated[str, one_of("scale", ("target", "none"))] = "target"
    # How each option that departs from its default shows in the default label.
    tags: ClassVar = {"acquisition": "{}", "batch": "q{}", "initial_trials": "init{}"}

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.kind.needs and not getattr(self, self.kind.needs):
            raise ValueError(f"{self.name} needs `{self.kind.needs}`.")
        unused = {"noise_rate", "scale"}.difference(*(remedy.options for remedy in self.remedies.values()))
        self._refuse(sorted(unused), f"applies to bo-tho or with a `thresholdout` that uses it, not to {self.title}")
        if len(set(self.objectives)) < len(self.objectives) or len(self.objectives) > 3:
            raise ValueError("`objectives` takes up to three, each once.")
        return self

    @property
    def kind(self) -> Kind:
        return OPTIMIZERS.get(self.name, PLUGIN_KIND)

    @property
    def remedies(self) -> dict[str, type[Remedy]]:
        return {key: self.offered[key][value] for key, value in self.kind.remedies} | super().remedies

    def option(self, key: str) -> Any:
        """Return the value of an option that only some optimizers take, or None if this one does not."""
        return vars(self).get(key)

    @property
    def title(self) -> str:
        given = self.model_dump(exclude_defaults=True)
        parts = (
            self.option("plugin").attribute if "plugin" in given else self.name,
            *(tag.format(given[key]) for key, tag in self.tags.items() if key in given),
            *(remedy.title for remedy in super().remedies.values()),
            "risk" in given and "risk",
            self.warm_start and "warm",
            "noise_rate" in given and f"{self.noise_rate:g}",
        )
        return self.label or "-".join(str(part) for part in parts if part)


class PluginSpec(OptimizerSpec):
    plugin: Plugin
    options: dict[str, Any] = Field(default={})


class GridSpec(OptimizerSpec):
    points: Annotated[Count, Field(ge=2)] = 3


class PopulationSpec(OptimizerSpec):
    population: Annotated[Count, Field(ge=2)] = 10


class DesignSpec(OptimizerSpec):
    initial_trials: Count | None = None
    batch: Count | None = None


class AcquisitionSpec(DesignSpec):
    acquisition: Annotated[str, one_of("acquisition", ("ei", "lcb"))] = "ei"
    risk: AttachedFile | None = None

    @model_validator(mode="after")
    def _check_risk(self) -> Self:
        if self.acquisition == "lcb":
            self._refuse(["risk"], "discounts expected improvement, not a confidence bound")
        return self


class PriorSpec(DesignSpec):
    prior: dict[str, Any] = Field(default={})
    prior_width: Annotated[float, Field(ge=0.001, le=0.5)] = 0.2
    beta: Annotated[float, Field(gt=0)] | None = None


class FidelitySpec(OptimizerSpec):
    min_fidelity: Annotated[float, Field(ge=0.001, lt=1)] = 0.1
    rate: Annotated[Count, Field(ge=2)] = 3

    @model_validator(mode="after")
    def _check_rungs(self) -> Self:
        if self.min_fidelity * self.rate > 1:
            raise ValueError("`min_fidelity` times `rate` is above 1, which leaves only one rung.")
        return self


class SmacHyperbandSpec(FidelitySpec, AcquisitionSpec):
    pass


@dataclass(frozen=True)
class Kind:
    # This is "module:Class" within the package `optimizers`, and is imported only when a run needs it.
    implementation: str
    family: str
    spec: type[OptimizerSpec] = OptimizerSpec
    # Whether proposals of the origin "model" follow an initial design.
    has_model: bool = True
    # The name of an option that the optimizer requires.
    needs: str | None = None
    # The key and the value of each remedy that its name implies.
    remedies: tuple[tuple[str, str], ...] = ()


PLUGIN_KIND = Kind("", "plug-in", PluginSpec, has_model=False)
OPTIMIZERS = {
    "random": Kind("random_search:RandomSearch", "plain", has_model=False),
    "grid": Kind("grid:Grid", "plain", GridSpec, has_model=False),
    "sobol": Kind("sobol:SobolSearch", "plain", has_model=False),
    "evolution": Kind("evolution:Evolution", "plain", PopulationSpec),
    "bo": Kind("bo:Bo", "bayesian", AcquisitionSpec),
    "bo-tho": Kind("bo:Bo", "bayesian", AcquisitionSpec, remedies=(("thresholdout", "laplace"),)),
    "smac": Kind("smac.facade:StockSmac", "bayesian", AcquisitionSpec),
    "bo-gp": Kind("smac.gaussian_process:GaussianProcessBo", "bayesian", AcquisitionSpec),
    "tpe": Kind("optuna_samplers:Tpe", "bayesian", DesignSpec),
    "halving": Kind("hyperband:Halving", "multi-fidelity", FidelitySpec, has_model=False),
    "hyperband": Kind("hyperband:Hyperband", "multi-fidelity", FidelitySpec, has_model=False),
    "bohb": Kind("bohb:Bohb", "multi-fidelity", FidelitySpec),
    "smac-hb": Kind("hyperband:SmacHyperband", "multi-fidelity", SmacHyperbandSpec),
    "dehb": Kind("dehb:Dehb", "multi-fidelity", FidelitySpec),
    "pibo": Kind("priors:PiBo", "with priors", PriorSpec, needs="prior"),
    "bopro": Kind("priors:BoPro", "with priors", PriorSpec, needs="prior"),
    "parego": Kind("parego:ParEgo", "multi-objective", AcquisitionSpec, needs="objectives"),
    "nsga2": Kind("optuna_samplers:Nsga2", "multi-objective", PopulationSpec, needs="objectives"),
}
OPTIMIZER_SPECS = {name: kind.spec for name, kind in (OPTIMIZERS | {"plugin": PLUGIN_KIND}).items()}

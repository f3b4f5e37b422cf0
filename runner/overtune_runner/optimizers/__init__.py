"""The optimizers by name. Each is imported only when a run needs it."""

from dataclasses import dataclass

MODEL = ("initial_trials", "acquisition", "batch", "risk")
FIDELITY = ("min_fidelity", "rate")
PRIOR = ("initial_trials", "batch", "prior", "prior_width", "beta")


@dataclass(frozen=True)
class Entry:
    # "module:Class" within this package.
    implementation: str
    family: str
    # The study's options that it takes, beyond those that all do.
    options: tuple[str, ...] = ()
    # An option that it cannot do without.
    needs: str | None = None
    thresholdout: bool = False
    # Whether proposals of the origin "model" follow an initial design.
    has_model: bool = True

    def feedback(self, thresholdout: str | None) -> str | None:
        """The kind of thresholdout, if any, given the study's option."""
        return thresholdout or ("laplace" if self.thresholdout else None)


OPTIMIZERS = {
    "random": Entry("random_search:RandomSearch", "plain", has_model=False),
    "grid": Entry("grid:Grid", "plain", ("points",), has_model=False),
    "sobol": Entry("sobol:SobolSearch", "plain", has_model=False),
    "evolution": Entry("evolution:Evolution", "plain", ("population",)),
    "bo": Entry("bo:Bo", "bayesian", MODEL),
    "bo-tho": Entry("bo:Bo", "bayesian", MODEL, thresholdout=True),
    "smac": Entry("stock_smac:StockSmac", "bayesian", MODEL),
    "bo-gp": Entry("gaussian_process:GaussianProcessBo", "bayesian", MODEL),
    "tpe": Entry("optuna_samplers:Tpe", "bayesian", ("initial_trials", "batch")),
    "halving": Entry("hyperband:Halving", "multi-fidelity", FIDELITY, has_model=False),
    "hyperband": Entry("hyperband:Hyperband", "multi-fidelity", FIDELITY, has_model=False),
    "bohb": Entry("bohb:Bohb", "multi-fidelity", FIDELITY),
    "smac-hb": Entry("hyperband:SmacHyperband", "multi-fidelity", FIDELITY + MODEL),
    "dehb": Entry("dehb:Dehb", "multi-fidelity", FIDELITY),
    "pibo": Entry("priors:PiBo", "with priors", PRIOR, needs="prior"),
    "bopro": Entry("priors:BoPro", "with priors", PRIOR, needs="prior"),
    "parego": Entry("parego:ParEgo", "multi-objective", MODEL, needs="objectives"),
    "nsga2": Entry("optuna_samplers:Nsga2", "multi-objective", ("population",), needs="objectives"),
}

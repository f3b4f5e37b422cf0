"""The optimizers by name. Each is imported only when a run needs it."""

from dataclasses import dataclass

MODEL = ("acquisition", "batch", "risk")
FIDELITY = ("min_fidelity", "rate")
PRIOR = ("batch", "prior", "prior_width", "beta")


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

    def feedback(self, thresholdout: str | None) -> str | None:
        """The kind of thresholdout, if any, given the study's option."""
        return thresholdout or ("laplace" if self.thresholdout else None)


OPTIMIZERS = {
    "random": Entry("random_search:RandomSearch", "plain"),
    "grid": Entry("grid:Grid", "plain", ("points",)),
    "sobol": Entry("sobol:SobolSearch", "plain"),
    "evolution": Entry("evolution:Evolution", "plain", ("population",)),
    "bo": Entry("bo:FastSmac", "bayesian", MODEL),
    "bo-tho": Entry("bo:FastSmac", "bayesian", MODEL, thresholdout=True),
    "smac": Entry("stock_smac:StockSmac", "bayesian", MODEL),
    "bo-gp": Entry("gaussian_process:GaussianProcessSmac", "bayesian", MODEL),
    "tpe": Entry("optuna_samplers:Tpe", "bayesian", ("batch",)),
    "halving": Entry("hyperband:Halving", "multi-fidelity", FIDELITY),
    "hyperband": Entry("hyperband:Hyperband", "multi-fidelity", FIDELITY),
    "bohb": Entry("bohb:Bohb", "multi-fidelity", FIDELITY),
    "smac-hb": Entry("hyperband:SmacHyperband", "multi-fidelity", FIDELITY + MODEL),
    "dehb": Entry("dehb:Dehb", "multi-fidelity", FIDELITY),
    "pibo": Entry("priors:PiBo", "with priors", PRIOR, needs="prior"),
    "bopro": Entry("priors:BoPro", "with priors", PRIOR, needs="prior"),
    "parego": Entry("parego:ParEgo", "multi-objective", MODEL, needs="objectives"),
    "nsga2": Entry("optuna_samplers:Nsga2", "multi-objective", ("population",), needs="objectives"),
}

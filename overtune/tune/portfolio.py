"""The trials to run. None depends on a validation score, so only the final choice can overfit."""

from collections.abc import Iterator

from overtune.tune.learners import LEARNERS
from overtune.tune.settings import LARGE_ROWS
from overtune_runner.core.types import Config, Task
from overtune_runner.optimizers.base import Proposal
from overtune_runner.space.search_space import space_of


def _config(learner: str, features: str, **parameters: object) -> Config:
    values = {"features": features, **parameters}
    return {"learner": learner} | {f"{learner}:{name}": value for name, value in values.items()}


def _kernel(features: str, kernel: str, width: float, alpha: float) -> Config:
    return _config("KernelRidge", features, kernel=kernel, width=width, alpha=alpha)


def _boosting(features: str, rounds: int, rate: float, leaves: int, leaf_rows: int, share: float) -> Config:
    shape = {"max_leaf_nodes": leaves, "min_samples_leaf": leaf_rows, "max_features": share}
    return _config("Boosting", features, max_iter=rounds, learning_rate=rate, l2_regularization=1.0, **shape)


def _forest(learner: str, features: str, share: float, leaf_rows: int, trees: int = 50) -> Config:
    return _config(learner, features, n_estimators=trees, max_features=share, min_samples_leaf=leaf_rows)


def _network(features: str, layers: int, alpha: float, steps: int) -> Config:
    return _config("Network", features, units=32, layers=layers, alpha=alpha, max_iter=steps)


# These are roughly in order of gain to the blend per second, on other datasets than docs/findings.md reports on.
PORTFOLIO = [
    _config("Linear", "quantile", alpha=10.0),
    _boosting("ordinal", 50, 0.12, 12, 10, 0.4),
    _config("SVM", "standard", C=20.0),
    _kernel("quantile", "laplacian", 0.5, 0.03),
    _config("Linear", "standard", alpha=0.01),
    _forest("ExtraTrees", "ordinal", 0.4, 1),
    _kernel("standard", "rbf", 2.0, 0.03),
    _network("standard", 2, 0.3, 80),
    _config("Linear", "standard", alpha=2.0),
    _boosting("onehot", 100, 0.1, 8, 5, 1.0),
    _kernel("quantile", "rbf", 2.0, 0.3),
    _network("standard", 1, 1.0, 100),
    _forest("ExtraTrees", "onehot", 0.9, 1),
    _config("KNeighbors", "quantile", n_neighbors=30),
    _kernel("standard", "laplacian", 1.0, 0.1),
    _network("quantile", 1, 8.0, 60),
    _forest("RandomForest", "onehot", 0.33, 6),
    _boosting("ordinal", 60, 0.2, 4, 10, 0.5),
    _config("SVM", "standard", C=1.0),
    _forest("RandomForest", "ordinal", 0.25, 1),
]
# On a large table, longer boosting pays, and most kernels and variants do not.
LARGE_PORTFOLIO = [
    _config("Linear", "quantile", alpha=10.0),
    _boosting("ordinal", 80, 0.08, 10, 10, 0.4),
    _forest("ExtraTrees", "ordinal", 0.5, 1, trees=80),
    _network("standard", 2, 0.3, 80),
    _boosting("onehot", 300, 0.06, 14, 5, 0.6),
    _boosting("ordinal", 200, 0.07, 3, 15, 0.3),
    _config("Linear", "standard", alpha=0.01),
    _network("quantile", 1, 3.0, 60),
    _forest("RandomForest", "ordinal", 0.25, 2, trees=40),
    _config("KNeighbors", "quantile", n_neighbors=15),
]


def default_trials(n_rows: int) -> int:
    return sum(
        n_rows <= LEARNERS[config["learner"]].max_rows
        for config in (LARGE_PORTFOLIO if n_rows > LARGE_ROWS else PORTFOLIO)
    )


def proposals(task: Task, n_rows: int, seed: int) -> Iterator[Proposal]:
    """Yield the portfolio and then endless random draws, without the learners that cannot take this many rows."""
    usable = {name: learner for name, learner in LEARNERS.items() if n_rows <= learner.max_rows}
    first = LARGE_PORTFOLIO if n_rows > LARGE_ROWS else []
    configs = [*first, *(config for config in PORTFOLIO if config not in first)]
    yield from (Proposal(config, "initial") for config in configs if config["learner"] in usable)
    space = space_of({"learner": usable}, task)
    space.seed(seed)
    while True:
        yield Proposal.of(space.sample_configuration(), "random")

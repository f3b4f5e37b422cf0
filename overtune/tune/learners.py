"""The search space of `tune`: a few learners with different strengths, all of which give probabilities."""

from dataclasses import dataclass
from typing import Any

from sklearn import ensemble, linear_model, neighbors, neural_network, svm

from overtune.tune.kernels import BatchedSVR, KernelLeastSquares, SoftMargin
from overtune_runner.core.types import Config, Estimator
from overtune_runner.space.component import Component, Context, Range, from_class

# Above this many rows, trees are grown on a sample and networks are trained in mini-batches.
MANY_ROWS = 20_000
UNSCALED = {"features": ("ordinal", "onehot")}
SCALED = {"features": ("standard", "quantile")}


@dataclass(frozen=True)
class Learner(Component):
    # Fitting time is proportional to the number of training rows raised to this power.
    growth: float = 1.15
    max_rows: float = float("inf")


def _forest(classifier: Estimator, regressor: Estimator) -> Any:
    def build(context: Context, **parameters: Any) -> Estimator:
        sampled = {"bootstrap": True, "max_samples": MANY_ROWS} if context.n_train > MANY_ROWS else {}
        return from_class(classifier, regressor)(context, **parameters, **sampled)

    return build


def _boosting(context: Context, min_samples_leaf: int, **parameters: Any) -> Estimator:
    # More rows support more leaves.
    parameters["max_leaf_nodes"] *= round(max(1, min(context.n_train / 2000, 64)) ** 0.5)
    build = from_class(ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
    leaf = max(1, min(min_samples_leaf, context.n_train // 20))
    return build(context, early_stopping=False, min_samples_leaf=leaf, **parameters)


def _linear(context: Context, alpha: float) -> Estimator:
    if context.regression:
        return linear_model.Ridge(alpha)
    return linear_model.LogisticRegression(alpha=alpha, solver="lbfgs", tol=1e-3)


def _margin(context: Context, **parameters: Any) -> Estimator:
    # The cap stops a hopeless fit from running for minutes.
    parameters["max_iter"] = 50 * context.n_train
    return BatchedSVR(**parameters) if context.regression else SoftMargin(svm.SVC(**parameters))


def _network(context: Context, units: int, layers: int, **parameters: Any) -> Estimator:
    build = from_class(neural_network.MLPClassifier, neural_network.MLPRegressor)
    if context.n_train > MANY_ROWS:
        parameters |= {"solver": "adam", "batch_size": 512, "learning_rate_init": 0.003, "alpha": 1e-3, "max_iter": 15}
    return build(context, hidden_layer_sizes=(units,) * layers, **{"solver": "lbfgs", **parameters})


def _neighbors(context: Context, n_neighbors: int) -> Estimator:
    build = from_class(neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor)
    return build(context, n_neighbors=min(n_neighbors, context.n_train), weights="distance", algorithm="brute")


FOREST = {"n_estimators": Range(30, 150), "max_features": Range(0.1, 1.0), "min_samples_leaf": Range(1, 20, log=True)}
LEARNERS = {
    "Linear": Learner(_linear, {"alpha": Range(0.001, 300.0, log=True), **SCALED}, growth=1),
    "KernelRidge": Learner(
        lambda context, **parameters: KernelLeastSquares(classify=not context.regression, **parameters),
        {
            "kernel": ("rbf", "laplacian"),
            "width": Range(0.1, 10.0, log=True),
            "alpha": Range(0.001, 10.0, log=True),
            **SCALED,
        },
        growth=2.5,
        max_rows=5000,
    ),
    "SVM": Learner(_margin, {"C": Range(0.3, 300.0, log=True), **SCALED}, growth=2.2, max_rows=10_000),
    "Boosting": Learner(
        _boosting,
        {
            "max_iter": Range(30, 300, log=True),
            "learning_rate": Range(0.03, 0.3, log=True),
            "max_leaf_nodes": Range(3, 31, log=True),
            "min_samples_leaf": Range(3, 40, log=True),
            "max_features": Range(0.2, 1.0),
            "l2_regularization": Range(0.1, 10.0, log=True),
            **UNSCALED,
        },
        growth=1,
    ),
    "RandomForest": Learner(
        _forest(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor), FOREST | UNSCALED
    ),
    "ExtraTrees": Learner(_forest(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor), FOREST | UNSCALED),
    "Network": Learner(
        _network,
        {
            "units": Range(16, 128, log=True),
            "layers": Range(1, 2),
            "alpha": Range(0.03, 30.0, log=True),
            "max_iter": Range(40, 200, log=True),
            **SCALED,
        },
        growth=1,
    ),
    "KNeighbors": Learner(_neighbors, {"n_neighbors": Range(3, 60, log=True), **SCALED}, growth=2, max_rows=MANY_ROWS),
}


def features_of(config: Config) -> str:
    return str(config[f"{config['learner']}:features"])


def build_learner(config: Config, context: Context) -> Estimator:
    parameters = {key.partition(":")[2]: value for key, value in config.items() if key != "learner"}
    del parameters["features"]
    return LEARNERS[config["learner"]].build(context, **parameters)

"""The learners. A new one is one entry in LEARNERS."""

from collections.abc import Callable
from typing import Any

from sklearn import ensemble, linear_model, neighbors, neural_network, tree
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB

from overtune_runner.core.types import Estimator, Task
from overtune_runner.space.component import Component, Context, Range, from_class
from overtune_runner.space.estimators import CutAtHalf, NonNegativeTarget

CLASSIFICATION: tuple[Task, ...] = ("binary", "multiclass")
LEAVES = {"min_samples_split": Range(2, 20), "min_samples_leaf": Range(1, 20)}
IMPURITIES = {"criterion": ("gini", "entropy")}
BOOLEAN = (True, False)
REGRESSION_LOSSES = ("huber", "squared_error", "epsilon_insensitive", "squared_epsilon_insensitive")
MARGIN_LOSSES = ("hinge", "squared_hinge", "perceptron", "log_loss", "modified_huber")
RIDGE_SOLVERS = ("auto", "svd", "cholesky", "lsqr", "saga")

# These give decision values only, or probabilities under few of their settings.
WITHOUT_PROBABILITIES = ("SGD", "PassiveAggressive", "Ridge", "Lasso", "ElasticNet")


def _with_criterion(classifier: Estimator, regressor: Estimator) -> Callable[..., Estimator]:
    def build(context: Context, criterion: str, **parameters: Any) -> Estimator:
        # scikit-learn is removing friedman_mse, which picks the same splits.
        criterion = "squared_error" if criterion == "friedman_mse" else criterion
        estimator = from_class(classifier, regressor)(context, criterion=criterion, **parameters)
        return NonNegativeTarget(estimator) if criterion == "poisson" else estimator

    return build


def _also_binary(regressor: Estimator) -> Callable[..., Estimator]:
    def build(context: Context, **parameters: Any) -> Estimator:
        estimator = from_class(regressor)(context, **parameters)
        return estimator if context.regression else CutAtHalf(estimator)

    return build


def _mlp(context: Context, hidden_units: int, **parameters: Any) -> Estimator:
    build = from_class(neural_network.MLPClassifier, neural_network.MLPRegressor)
    return build(context, hidden_layer_sizes=(hidden_units,), **parameters)


def _neighbors(context: Context, n_neighbors: int, **parameters: Any) -> Estimator:
    build = from_class(neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor)
    return build(context, n_neighbors=min(n_neighbors, context.n_train), **parameters)


def _passive_aggressive(context: Context, C: float, **parameters: Any) -> Estimator:
    # scikit-learn offers the passive-aggressive update as a learning rate of SGD.
    build = from_class(linear_model.SGDClassifier, linear_model.SGDRegressor, learning_rate="pa1", penalty=None)
    return build(context, loss="epsilon_insensitive" if context.regression else "hinge", eta0=C, **parameters)


def _logistic(context: Context, solver: str, C: float) -> Estimator:
    estimator = linear_model.LogisticRegression(alpha=1 / C, solver=solver, random_state=context.seed)
    return OneVsRestClassifier(estimator) if (solver, context.task) == ("liblinear", "multiclass") else estimator


LEARNERS = {
    "RandomForest": Component(
        _with_criterion(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
        {"n_estimators": Range(10, 200), "max_depth": Range(1, 25), **LEAVES, "bootstrap": BOOLEAN},
        for_classification=IMPURITIES,
        for_regression={"criterion": ("friedman_mse", "absolute_error", "poisson", "squared_error")},
    ),
    "ExtraTrees": Component(
        _with_criterion(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
        {
            "n_estimators": Range(10, 200),
            "max_features": ("sqrt", "log2"),
            **LEAVES,
            "min_weight_fraction_leaf": Range(0.0, 0.5),
            "max_leaf_nodes": Range(10, 1000),
            "min_impurity_decrease": Range(0.0, 0.5),
            "bootstrap": BOOLEAN,
        },
        for_classification=IMPURITIES,
        for_regression={"criterion": ("squared_error", "absolute_error", "poisson")},
    ),
    "DecisionTree": Component(
        from_class(tree.DecisionTreeClassifier, tree.DecisionTreeRegressor), {"max_depth": Range(1, 25), **LEAVES}
    ),
    "ExtraTree": Component(
        _with_criterion(tree.ExtraTreeClassifier, tree.ExtraTreeRegressor),
        {"max_depth": Range(1, 150), "splitter": ("random", "best"), **LEAVES},
        for_classification=IMPURITIES,
        for_regression={"criterion": ("squared_error", "poisson", "absolute_error", "friedman_mse")},
    ),
    "GradientBoosting": Component(
        from_class(ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor),
        {
            "n_estimators": Range(10, 200),
            "learning_rate": Range(0.001, 1.0, log=True),
            "max_depth": Range(1, 15),
            "subsample": Range(0.05, 1.0),
            **LEAVES,
        },
        for_classification={"loss": ("log_loss", "exponential")},
        for_regression={"loss": ("squared_error", "absolute_error", "huber", "quantile")},
    ),
    "AdaBoost": Component(
        from_class(ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor),
        {"n_estimators": Range(10, 250), "learning_rate": Range(0.001, 2.0, log=True)},
    ),
    "Bagging": Component(
        from_class(ensemble.BaggingClassifier, ensemble.BaggingRegressor),
        {
            "n_estimators": Range(10, 50),
            "max_samples": Range(0.01, 1.0),
            "max_features": Range(0.01, 1.0),
            "bootstrap": BOOLEAN,
        },
    ),
    "MLP": Component(
        _mlp,
        {
            "hidden_units": Range(10, 1000),
            "activation": ("identity", "logistic", "tanh", "relu"),
            "solver": ("lbfgs", "sgd", "adam"),
            "learning_rate_init": Range(0.0001, 1.0, log=True, only_if=("solver", ("sgd", "adam"))),
            "max_iter": Range(10, 1000),
            "early_stopping": BOOLEAN,
            "alpha": Range(1e-5, 1.0, log=True),
        },
    ),
    "KNeighbors": Component(
        _neighbors,
        {
            "n_neighbors": Range(1, 100),
            "weights": ("uniform", "distance"),
            "algorithm": ("auto", "ball_tree", "kd_tree"),
            "leaf_size": Range(10, 50),
            "p": Range(1, 3),
        },
    ),
    "SGD": Component(
        from_class(linear_model.SGDClassifier, linear_model.SGDRegressor),
        {
            "penalty": ("l2", "l1", "elasticnet"),
            "alpha": Range(1e-6, 1e-1, log=True),
            "learning_rate": ("constant", "optimal", "invscaling", "adaptive"),
            "l1_ratio": Range(0.0, 1.0),
            "eta0": Range(1e-7, 1e-2, log=True),
        },
        for_classification={"power_t": Range(0.0, 50.0), "loss": REGRESSION_LOSSES + MARGIN_LOSSES},
        for_regression={"power_t": Range(0.0, 5.0), "loss": REGRESSION_LOSSES},
    ),
    "PassiveAggressive": Component(
        _passive_aggressive,
        {"C": Range(0.01, 10.0, log=True), "max_iter": Range(1, 3000, log=True), "tol": Range(1e-4, 1e-1, log=True)},
    ),
    "Ridge": Component(
        from_class(linear_model.RidgeClassifier, linear_model.Ridge),
        {"alpha": Range(0.01, 10.0, log=True)},
        for_classification={"solver": RIDGE_SOLVERS},
        for_regression={"solver": (*RIDGE_SOLVERS, "sag")},
    ),
    "Lasso": Component(
        _also_binary(linear_model.Lasso), {"alpha": Range(0.0001, 1.0, log=True)}, tasks=("binary", "regression")
    ),
    "ElasticNet": Component(
        _also_binary(linear_model.ElasticNet),
        {"alpha": Range(0.0001, 1.0, log=True), "l1_ratio": Range(0.0, 1.0)},
        tasks=("binary", "regression"),
    ),
    "LogisticRegression": Component(
        _logistic,
        {
            "C": Range(0.0001, 50.0, log=True),
            "solver": ("newton-cg", "liblinear", "lbfgs", "saga", "sag", "newton-cholesky"),
        },
        tasks=CLASSIFICATION,
    ),
    "GaussianNB": Component(
        from_class(GaussianNB), {"var_smoothing": Range(1e-12, 1e-6, log=True)}, tasks=CLASSIFICATION
    ),
    "LinearDiscriminantAnalysis": Component(
        from_class(LinearDiscriminantAnalysis),
        {"solver": ("svd", "lsqr", "eigen"), "shrinkage": Range(0.0, 1.0, only_if=("solver", ("lsqr", "eigen")))},
        tasks=CLASSIFICATION,
    ),
    "ARDRegression": Component(
        from_class(linear_model.ARDRegression),
        {
            **dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), Range(1e-6, 1e-3, log=True)),
            "threshold_lambda": Range(1e-4, 1e5),
        },
        tasks=("regression",),
    ),
}

"""Picks the fastest way to get a fitted learner's predictions."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn import compose, naive_bayes, neighbors, neural_network

from overtune_runner.core.compiled import kernel
from overtune_runner.core.types import Array, Estimator
from overtune_runner.evaluation.fast.neighbors import NearestNeighbors
from overtune_runner.evaluation.fast.network_steps import rectify
from overtune_runner.evaluation.fast.trees import tree_predictor
from overtune_runner.space.estimators import NonNegativeTarget

Predictor = Callable[[Array], Array]
HIDDEN_CELLS = 1 << 15


def predictor_for(learner: Estimator) -> Predictor:
    match learner:
        case NonNegativeTarget():
            shifted = predictor_for(learner.regressor_)
            return lambda X: shifted(X) + learner.shift_
        case compose.TransformedTargetRegressor():
            return predictor_for(learner.regressor_)
        case neighbors.KNeighborsClassifier() | neighbors.KNeighborsRegressor():
            return NearestNeighbors(learner)
        case neural_network.MLPClassifier() | neural_network.MLPRegressor():
            return _network(learner)
        case naive_bayes.GaussianNB():
            return partial(_naive_bayes, learner)
    return tree_predictor(learner) or learner.predict


def _network(learner: Estimator) -> Predictor:
    # L-BFGS hands back its weights in float64, whatever it trained in.
    inner, outer, inner_bias, outer_bias = (part.astype(np.float32) for part in (*learner.coefs_, *learner.intercepts_))
    step = max(16, HIDDEN_CELLS // len(inner_bias))
    if learner.activation == "logistic":
        # logistic(x) = (1 + tanh(x / 2)) / 2, and NumPy's tanh is vectorized.
        inner, inner_bias = inner / 2, inner_bias / 2
        outer, outer_bias = outer / 2, outer_bias + outer.sum(axis=0) / 2
    weights = np.vstack([inner, inner_bias])

    def outputs(X: Array) -> Array:
        with_ones = np.ones((len(X), len(weights)), np.float32)
        with_ones[:, :-1] = X
        if learner.activation == "identity":
            return np.asarray(with_ones @ (weights @ outer) + outer_bias)
        result = np.empty((len(X), len(outer_bias)), np.float32)
        for start in range(0, len(X), step):
            hidden = with_ones[start : start + step] @ weights
            if learner.activation == "relu":
                rectify(hidden)
            else:
                np.tanh(hidden, out=hidden)
            np.matmul(hidden, outer, out=result[start : start + step])
        return np.asarray(result + outer_bias)

    if not hasattr(learner, "classes_"):
        return lambda X: outputs(X)[:, 0]
    if len(learner.classes_) == 1:
        return lambda X: learner.predict(X)
    if len(outer_bias) == 1:
        return lambda X: learner.classes_[(outputs(X)[:, 0] > 0).astype(np.intp)]
    return lambda X: learner.classes_[outputs(X).argmax(axis=1)]


def _naive_bayes(learner: Estimator, X: Array) -> Array:
    constants = np.log(learner.class_prior_) - 0.5 * np.log(2 * np.pi * learner.var_).sum(axis=1)
    likelihoods = np.repeat(constants[:, None], len(X), axis=1)
    _subtract_squares(np.ascontiguousarray(X.T), learner.theta_, 0.5 / learner.var_, likelihoods)
    return np.asarray(learner.classes_[likelihoods.argmax(axis=0)])


@kernel("void(f8[:, ::1], f8[:, :], f8[:, :], f8[:, ::1])")
def _subtract_squares(columns: Array, means: Array, weights: Array, likelihoods: Array) -> None:
    for label in range(len(means)):
        total = likelihoods[label]
        for feature in range(len(columns)):
            x, mean, weight = columns[feature], means[label, feature], weights[label, feature]
            for row in range(len(x)):
                total[row] -= (x[row] - mean) ** 2 * weight

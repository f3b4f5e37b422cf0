"""Predictions of tree ensembles, with the sums taken in scikit-learn's order."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn import ensemble

from overtune_runner.core.types import Array, Estimator
from overtune_runner.evaluation.fast.tree_kernels import PackedTrees


def tree_predictor(learner: Estimator) -> Callable[[Array], Array] | None:
    match learner:
        case ensemble.GradientBoostingClassifier() | ensemble.GradientBoostingRegressor():
            return _boosting(learner)
        case ensemble.AdaBoostClassifier() if learner.n_classes_ > 1:
            return _weighted_vote(learner)
        case ensemble.AdaBoostRegressor():
            return _weighted_median(learner)
        case ensemble.BaggingClassifier() | ensemble.BaggingRegressor():
            return _average(learner, learner.estimators_, learner.estimators_features_)
        case (
            ensemble.RandomForestClassifier()
            | ensemble.RandomForestRegressor()
            | ensemble.ExtraTreesClassifier()
            | ensemble.ExtraTreesRegressor()
        ):
            return _average(learner, learner.estimators_)
    return _average(learner, [learner]) if hasattr(learner, "tree_") else None


def _average(
    learner: Estimator, members: Sequence[Estimator], features: Sequence[Array] | None = None
) -> Callable[[Array], Array]:
    trees = PackedTrees(members, features)
    if hasattr(learner, "classes_"):
        return lambda X: learner.classes_[trees.votes(X)]
    return lambda X: trees.sums(X, trees.values, np.zeros(1))[:, 0] / len(members)


def _boosting(learner: Estimator) -> Callable[[Array], Array]:
    starts = learner._raw_predict_init(np.zeros((1, learner.n_features_in_), dtype=np.float32))[0]
    by_output = [PackedTrees(members) for members in learner.estimators_.T]
    steps = [learner.learning_rate * trees.values for trees in by_output]

    def raw(X: Array) -> Array:
        return np.hstack([trees.sums(X, steps[k], starts[k : k + 1]) for k, trees in enumerate(by_output)])

    if not hasattr(learner, "classes_"):
        return lambda X: raw(X)[:, 0]
    if len(starts) == 1:
        return lambda X: learner.classes_[(raw(X)[:, 0] >= 0).astype(np.intp)]
    return lambda X: learner.classes_[raw(X).argmax(axis=1)]


def _weighted_vote(learner: Estimator) -> Callable[[Array], Array]:
    trees, n_classes = PackedTrees(learner.estimators_), learner.n_classes_
    weights = np.repeat(learner.estimator_weights_[: len(trees.sizes)], trees.sizes)[:, None]
    chosen = trees.values.argmax(axis=1)[:, None] == np.arange(n_classes)
    votes = np.where(chosen, weights, -1 / (n_classes - 1) * weights)
    if n_classes == 2:
        # The two columns are each other's negatives.
        second = votes[:, 1:].copy()
        return lambda X: learner.classes_[(trees.sums(X, second, np.zeros(1))[:, 0] > 0).astype(np.intp)]
    return lambda X: learner.classes_[trees.sums(X, votes, np.zeros(n_classes)).argmax(axis=1)]


def _weighted_median(learner: Estimator) -> Callable[[Array], Array]:
    trees = PackedTrees(learner.estimators_)
    distinct, ranks = np.unique(trees.values[:, 0], return_inverse=True)
    weights = learner.estimator_weights_[: len(trees.sizes)]
    return lambda X: distinct[trees.median_ranks(X, ranks.astype(np.int32), weights)]

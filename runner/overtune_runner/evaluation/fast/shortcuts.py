"""Cheaper stand-ins for scikit-learn's helpers while a trial is fitted. The fitted model is identical.

An ensemble checks the same clean matrix and inspects the same signatures again for each of its trees,
which takes longer than growing a small one. scikit-learn has no setting for that.
"""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import numpy as np
import sklearn
from numpy.random.bit_generator import ISeedSequence
from sklearn import base
from sklearn._loss import loss
from sklearn.ensemble import _bagging, _base, _forest, _gb, _weight_boosting
from sklearn.feature_selection import _mutual_info
from sklearn.neural_network import _base as activations
from sklearn.neural_network import _multilayer_perceptron as perceptron
from sklearn.tree import _classes as tree
from sklearn.utils import validation

from overtune_runner.core.cache import Cache
from overtune_runner.core.types import Array, Estimator
from overtune_runner.evaluation.fast import boosting_leaves, network_steps

_ZEROS = [0] * 624


class _NoSeed(ISeedSequence):
    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return _ZEROS


def _random_state(seed: Any) -> Any:
    """Return a seeded RandomState cheaply. RandomState(seed) hashes a whole state only to overwrite it."""
    if not isinstance(seed, int | np.integer):
        return validation.check_random_state(seed)
    state = np.random.RandomState(np.random.MT19937(_NoSeed()))  # type: ignore[arg-type]
    state.seed(seed)
    return state


def _fit_tree(
    self: Estimator, X: Array, y: Array, sample_weight: Array | None = None, check_input: bool = True
) -> Estimator:
    # The Poisson criterion's checks concern the target, so they stay.
    return self._fit(np.asarray(X, np.float32), y, sample_weight, check_input and self.criterion == "poisson")


def _percentile(values: Array, weights: Array, percent: float = 50) -> Any:
    order = values.argsort()
    cumulative = weights[order].cumsum()
    return values[order[min(cumulative.searchsorted(percent / 100 * cumulative[-1]), len(values) - 1)]]


def _new_member(self: Estimator, append: bool = True, random_state: Any = None) -> Estimator:
    """Create an ensemble's next tree. Every ensemble in the space consists of plain trees."""
    template = self.estimator_
    member = object.__new__(type(template))
    vars(member).update(vars(template), **{name: getattr(self, name) for name in self.estimator_params})
    if random_state is not None:
        member.random_state = _random_state(random_state).randint(np.iinfo(np.int32).max)
    if append:
        self.estimators_.append(member)
    return member


_is_frame = validation._nw_is_into_df_or_series
_parameter_names: Any = cache(base.BaseEstimator._get_param_names.__func__)

STAND_INS: list[tuple[object, str, object]] = [
    (base.BaseEstimator, "_get_param_names", classmethod(_parameter_names)),
    (validation, "_nw_is_into_df_or_series", lambda x: type(x) is not np.ndarray and _is_frame(x)),
    *((module, "check_random_state", _random_state) for module in (tree, _forest, _bagging)),
    (_base.BaseEnsemble, "_make_estimator", _new_member),
    (tree.DecisionTreeClassifier, "fit", _fit_tree),
    (tree.DecisionTreeRegressor, "fit", _fit_tree),
    (tree.BaseDecisionTree, "_validate_X_predict", lambda self, X, check_input: np.asarray(X, np.float32)),
    (tree, "check_is_fitted", lambda estimator: None),
    (tree, "is_classifier", lambda estimator: isinstance(estimator, base.ClassifierMixin)),
    (tree, "check_classification_targets", lambda y: None),
    (tree, "_check_sample_weight", lambda weights, X, dtype: np.ascontiguousarray(weights, dtype)),
    *((module, "_weighted_percentile", _percentile) for module in (loss, _gb)),
    (_gb, "_update_terminal_regions", boosting_leaves.update_leaves),
    # Boosting records its training loss at each stage, which nothing reads.
    (loss.BaseLoss, "__call__", lambda self, **arrays: 0.0),
    # joblib would restore the settings and every warning filter for each tree.
    *((module, "Parallel", lambda **options: list) for module in (_forest, _bagging)),
    *((module, "delayed", lambda function: function) for module in (_forest, _bagging)),
    (perceptron, "safe_sparse_dot", network_steps.product),
    *((module, "_safe_indexing", lambda X, rows: X[rows]) for module in (perceptron, _weight_boosting)),
    (perceptron, "shuffle", lambda rows, random_state: rows[random_state.permutation(len(rows))]),
    (perceptron, "ACTIVATIONS", activations.ACTIVATIONS | {"relu": network_steps.rectify}),
    (perceptron, "SGDOptimizer", network_steps.FusedSgd),
    (perceptron, "DERIVATIVES", activations.DERIVATIVES | network_steps.DERIVATIVES),
    (perceptron, "AdamOptimizer", network_steps.FusedAdam),
]


@contextmanager
def shortcuts() -> Iterator[None]:
    """Swap in the stand-ins, which assume finite matrices, legal parameters and float32 networks.

    They affect the whole process until the block ends.
    """
    with _swapped(STAND_INS), sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        yield


def remembered_information(cache: Cache) -> AbstractContextManager[None]:
    """Cache each column's mutual information, since most columns are the same under every imputer."""
    compute = _mutual_info._compute_mi

    def remembered(x: Array, y: Array, *settings: object) -> Any:
        key = ("information", hashlib.sha256(x.tobytes() + y.tobytes()).digest(), *settings)
        return cache.get(key, lambda: compute(x, y, *settings))

    return _swapped([(_mutual_info, "_compute_mi", remembered)])


@contextmanager
def _swapped(stand_ins: list[tuple[object, str, object]]) -> Iterator[None]:
    originals = [(owner, name, vars(owner)[name]) for owner, name, _ in stand_ins]
    try:
        for entry in stand_ins:
            setattr(*entry)
        yield
    finally:
        for entry in originals:
            setattr(*entry)

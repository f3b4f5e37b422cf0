"""Kernel machines that give probabilities without the cost of an inner cross-validation."""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVR

from overtune_runner.core.types import Array, Estimator

# With this slope, a row on the margin gets a probability of about 90%.
MARGIN_SLOPE = 2.2
TYPICAL_PAIRS = 1000
# A block of this many rows of a kernel matrix fits in the processor's cache.
BLOCK_ROWS = 256


class KernelLeastSquares(BaseEstimator):  # type: ignore[misc]
    """Kernel ridge regression, on class indicators if `classify`. `width` is relative to a typical distance."""

    def __init__(self, classify: bool, kernel: str, width: float, alpha: float) -> None:
        self.classify, self.kernel, self.width, self.alpha = classify, kernel, width, alpha

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        if self.classify:
            self.classes_ = np.unique(y)
            y = (y[:, None] == self.classes_).astype(float)
        first, second = np.random.default_rng(0).integers(len(X), size=(2, TYPICAL_PAIRS))
        distance = (np.abs(X[first] - X[second]) ** (2 if self.kernel == "rbf" else 1)).sum(axis=1).mean()
        self.centre_ = np.average(y, axis=0, weights=sample_weight)
        self.ridge_ = KernelRidge(self.alpha, kernel=self.kernel, gamma=1 / (self.width * (distance or 1.0)))
        self.ridge_.fit(X, y - self.centre_, sample_weight)
        return self

    def predict(self, X: Array) -> Array:
        return np.asarray(_in_blocks(self.ridge_.predict, X) + self.centre_)

    def predict_proba(self, X: Array) -> Array:
        shares = self.predict(X).clip(0, 1)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


class SoftMargin(BaseEstimator):  # type: ignore[misc]
    """A support vector classifier whose decision values pass through a softmax of fixed slope."""

    def __init__(self, machine: Estimator) -> None:
        self.machine = machine

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        self.machine_ = clone(self.machine).fit(X, y, sample_weight)
        self.classes_ = self.machine_.classes_
        return self

    def predict_proba(self, X: Array) -> Array:
        values = _margins(self.machine_, X) if len(self.classes_) == 2 else self.machine_.decision_function(X)
        by_class = values if values.ndim == 2 else np.column_stack([np.zeros(len(X)), values])
        return np.asarray(softmax(MARGIN_SLOPE * by_class, axis=1))


class BatchedSVR(SVR):  # type: ignore[misc]
    def predict(self, X: Array) -> Array:
        return _margins(self, X)


def _margins(machine: Estimator, X: Array) -> Array:
    """Compute decision values by matrix products, since libsvm's loop over pairs is several times slower."""
    if not len(vectors := machine.support_vectors_):
        return np.full(len(X), machine.intercept_[0])
    sums = _in_blocks(lambda rows: rbf_kernel(rows, vectors, machine._gamma) @ machine.dual_coef_[0], X)
    return np.asarray(sums + machine.intercept_[0])


def _in_blocks(function: Callable[[Array], Array], X: Array) -> Array:
    return np.concatenate([function(rows) for rows in np.array_split(X, len(X) // BLOCK_ROWS + 1)])

"""The few pieces of the search space that scikit-learn lacks."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin, clone
from sklearn.preprocessing import QuantileTransformer
from sklearn.utils import resample

from overtune_runner.core.types import Array, Estimator


class CappedComponents(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A reducer that keeps at least one component, and fewer than it has incoming features."""

    def __init__(self, reducer: Estimator) -> None:
        self.reducer = reducer

    def fit(self, X: Array, y: object = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Array, y: object = None) -> Array:
        self.reducer_ = clone(self.reducer)
        self.reducer_.n_components = max(1, min(self.reducer.n_components, X.shape[1] - 1, len(X) - 1))
        return np.asarray(self.reducer_.fit_transform(X))

    def transform(self, X: Array) -> Array:
        return np.asarray(self.reducer_.transform(X))


class InterpolatedQuantiles(QuantileTransformer):  # type: ignore[misc]
    """A quantile transformer that interpolates between rows, as scikit-learn's did before 1.10.

    The published study and the stored runs used that definition.
    """

    def fit(self, X: Array, y: object = None) -> Self:
        super().fit(X)
        self.n_quantiles_ = min(self.n_quantiles, len(X))
        self.references_ = np.linspace(0, 1, self.n_quantiles_)
        if len(X) > self.subsample:
            X = resample(X, replace=False, n_samples=self.subsample, random_state=self.random_state)
        self.quantiles_ = np.nanpercentile(X, self.references_ * 100, axis=0)
        return self


class CutAtHalf(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A binary classifier that regresses on labels 0 and 1."""

    def __init__(self, regressor: Estimator) -> None:
        self.regressor = regressor

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_ = np.arange(2)
        self.regressor_ = clone(self.regressor).fit(X, y)
        return self

    def decision_function(self, X: Array) -> Array:
        return np.asarray(self.regressor_.predict(X) - 0.5)

    def predict(self, X: Array) -> Array:
        return (self.decision_function(X) > 0).astype(np.int64)


class NonNegativeTarget(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Shifts a target with negative values, which the Poisson criterion refuses."""

    def __init__(self, regressor: Estimator) -> None:
        self.regressor = regressor

    def fit(self, X: Array, y: Array) -> Self:
        self.shift_ = min(0.0, float(np.min(y)))
        self.regressor_ = clone(self.regressor).fit(X, y - self.shift_)
        return self

    def predict(self, X: Array) -> Array:
        return np.asarray(self.regressor_.predict(X) + self.shift_)


def class_scores(learner: Estimator, X: Array, n_classes: int) -> Array:
    """Return probabilities, or else decision values, for every class of the dataset, even those absent in training."""
    only_one = len(learner.classes_) == 1
    has_probabilities = only_one or hasattr(learner, "predict_proba")
    scores = np.full((len(X), n_classes), 0.0 if has_probabilities else -np.inf)
    if only_one:
        scores[:, learner.classes_] = 1.0
        return scores
    raw = learner.predict_proba(X) if has_probabilities else learner.decision_function(X)
    scores[:, learner.classes_] = raw if raw.ndim == 2 else np.column_stack([-raw, raw])
    return scores

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from overtune_runner.metrics import all_losses

pytestmark = pytest.mark.filterwarnings("ignore")


@given(st.integers(2, 6), st.integers(1, 40), st.integers(0, 999))
def test_classification_losses_equal_scikit_learns(n_classes, n, seed):
    truth, predicted = np.random.default_rng(seed).integers(n_classes, size=(2, n))
    average = {"average": "binary" if n_classes == 2 else "macro", "zero_division": 0}
    assert all_losses(truth, predicted, n_classes) == pytest.approx(
        {
            "accuracy": 1 - metrics.accuracy_score(truth, predicted),
            "balanced_accuracy": 1 - metrics.balanced_accuracy_score(truth, predicted),
            "precision": 1 - metrics.precision_score(truth, predicted, **average),
            "recall": 1 - metrics.recall_score(truth, predicted, **average),
            "f1": 1 - metrics.f1_score(truth, predicted, **average),
        }
    )


@given(st.integers(2, 40), st.integers(0, 999))
def test_regression_losses_equal_scikit_learns(n, seed):
    truth, predicted = np.random.default_rng(seed).normal(size=(2, n))
    assert all_losses(truth, predicted, 0) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(truth, predicted),
            "mae": metrics.mean_absolute_error(truth, predicted),
            "mse": metrics.mean_squared_error(truth, predicted),
            "r2": 1 - metrics.r2_score(truth, predicted),
        }
    )

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.scoring import Scorer, bootstrap_weights


def probabilities(n_classes, n, seed):
    """Every class occurs, and scores tie."""
    random = np.random.default_rng(seed)
    votes = random.integers(1, 5, size=(n + n_classes, n_classes))
    return np.append(random.integers(n_classes, size=n), range(n_classes)), votes / votes.sum(axis=1, keepdims=True)


# Few rows miss some classes, which is a case to compare.
@pytest.mark.filterwarnings("ignore:A single label was found", "ignore:y_pred contains classes not in y_true")
@given(st.integers(2, 6), st.integers(1, 40), st.integers(0, 999))
def test_classification_losses_equal_scikit_learns(n_classes, n, seed):
    truth, predicted = np.random.default_rng(seed).integers(n_classes, size=(2, n))
    average = {"average": "binary" if n_classes == 2 else "macro", "zero_division": 0}
    assert Scorer("accuracy", n_classes).all_losses(truth, predicted) == pytest.approx(
        {
            "accuracy": 1 - metrics.accuracy_score(truth, predicted),
            "balanced_accuracy": 1 - metrics.balanced_accuracy_score(truth, predicted),
            "precision": 1 - metrics.precision_score(truth, predicted, **average),
            "recall": 1 - metrics.recall_score(truth, predicted, **average),
            "f1": 1 - metrics.f1_score(truth, predicted, **average),
        }
    )


@given(st.integers(2, 6), st.integers(1, 40), st.integers(0, 999))
def test_losses_of_probabilities_equal_scikit_learns(n_classes, n, seed):
    truth, scores = probabilities(n_classes, n, seed)
    theirs = scores[:, 1] if n_classes == 2 else scores
    assert [Scorer(name, n_classes).loss(truth, scores) for name in ("roc_auc", "log_loss", "brier")] == pytest.approx(
        [
            1 - metrics.roc_auc_score(truth, theirs, multi_class="ovr"),
            metrics.log_loss(truth, theirs),
            metrics.brier_score_loss(truth, theirs),
        ]
    )


@given(st.integers(2, 40), st.integers(0, 999))
def test_regression_losses_equal_scikit_learns(n, seed):
    truth, predicted = np.random.default_rng(seed).normal(size=(2, n))
    assert Scorer("rmse", 0).all_losses(truth, predicted) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(truth, predicted),
            "mae": metrics.mean_absolute_error(truth, predicted),
            "mse": metrics.mean_squared_error(truth, predicted),
            "r2": 1 - metrics.r2_score(truth, predicted),
        }
    )


def test_a_cost_matrix_by_worked_example():
    scorer = Scorer.of("cost", ["bad", "good"], {"bad": {"good": 5}})
    assert scorer.loss(np.array([0, 0, 1, 1]), np.array([1, 0, 0, 1])) == (5 + 1) / 4
    # Calling all four bad costs 3, and calling them good costs 5.
    assert scorer.constant_loss(np.array([0, 1, 1, 1]), np.array([0, 1, 1, 1])) == 3 / 4
    with pytest.raises(OvertuneError, match="Did you mean 'good'"):
        Scorer.of("cost", ["bad", "good"], {"bad": {"god": 5}})


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_weighting_rows_equals_repeating_them(metric, n_classes):
    truth, predicted = probabilities(n_classes, 15, seed=1)
    scorer = Scorer.of(metric, list("abcd")[:n_classes], {"a": {"b": 3}})
    if METRICS[metric].for_regression:
        scorer, truth, predicted = Scorer(metric, 0), truth + 0.5, predicted[:, 0]
    (weights,) = bootstrap_weights(np.arange(len(truth)), 30)
    repeated = [np.repeat(np.arange(len(truth)), counts.astype(int)) for counts in weights]
    expected = [scorer.loss(truth[rows], predicted[rows]) for rows in repeated]
    assert scorer.weighted(truth, predicted, weights) == pytest.approx(expected)


def test_the_standard_error_is_the_binomial_one_and_counts_a_unit_once():
    truth, predicted = np.zeros(400, dtype=int), np.arange(400) % 5 // 4
    scorer, binomial = Scorer("accuracy", 2), (0.2 * 0.8 / 400) ** 0.5
    assert scorer.standard_error(truth, predicted) == pytest.approx(binomial, rel=0.12)
    fourfold = [np.tile(values, 4) for values in (truth, predicted, np.arange(400))]
    assert scorer.standard_error(*fourfold) == pytest.approx(binomial, rel=0.12)


def test_roc_auc_of_many_draws_keeps_their_order():
    random = np.random.default_rng(0)
    truth, scores, weights = np.arange(2000) % 2, random.random(2000).round(2), random.poisson(1.0, (120, 2000))
    ours = Scorer("roc_auc", 2).weighted(truth, np.column_stack([1 - scores, scores]), weights.astype(float))
    assert ours == pytest.approx([1 - metrics.roc_auc_score(truth, scores, sample_weight=row) for row in weights])

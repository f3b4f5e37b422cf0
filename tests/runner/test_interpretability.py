"""Molnar's measures, on functions whose answers are known."""

import numpy as np
import pytest

from overtune_runner.evaluation.interpretability import measure

X = np.random.default_rng(0).uniform(-1, 1, size=(400, 4))
X[:, 3] = np.floor((X[:, 3] + 1) * 1.5)


@pytest.mark.parametrize(
    ("function", "features", "interaction", "complexity"),
    [
        (lambda X: np.ones(len(X)), 0, 0, 0),
        (lambda X: 2 * X[:, 0] - X[:, 2], 2, 0, 1),
        # Two sloping segments, or three levels.
        (lambda X: np.abs(X[:, 1]), 1, 0, 3),
        (lambda X: (X[:, 3] - 0.7) ** 2 * 3 + X[:, 3], 1, 0, 1),
        (lambda X: X[:, 3], 1, 0, 2),
        (lambda X: X[:, 0] * X[:, 1], 2, 1, None),
        # The variances are 1/3 and 1/3.
        (lambda X: np.column_stack([X[:, 2], 3**0.5 * X[:, 0] * X[:, 1]]), 3, 0.5, None),
    ],
)
def test_known_functions(function, features, interaction, complexity):
    found = measure(function, X, is_categorical=np.arange(4) == 3)
    assert (found["features"], found["interaction"]) == (features, pytest.approx(interaction, abs=0.07))
    assert complexity is None or found["complexity"] == pytest.approx(complexity)

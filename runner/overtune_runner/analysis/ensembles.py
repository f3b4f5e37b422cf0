"""Greedy ensemble selection with replacement (Caruana, Niculescu-Mizil, Crew and Ksikes, 2004)."""

from collections.abc import Callable

import numpy as np

from overtune_runner.core.types import Array

STEPS = 40


def greedy_weights(n_candidates: int, losses_with_one_more: Callable[[Array], Array]) -> Array:
    """Return ensemble weights by adding the best candidate at each step.

    The first candidate wins a tie. `losses_with_one_more(counts)` ranks the candidates as the next member.
    """
    counts = np.zeros(n_candidates)
    for _ in range(STEPS):
        counts[losses_with_one_more(counts).argmin()] += 1
    return counts / STEPS


def weights_by_loss(predictions: Array, loss: Callable[[Array], float]) -> Array:
    """Return the ensemble weights that minimize `loss` of the average. `predictions` has one entry per candidate."""

    def with_one_more(counts: Array) -> Array:
        total = np.tensordot(counts, predictions, 1)
        return np.array([loss((total + candidate) / (counts.sum() + 1)) for candidate in predictions])

    return greedy_weights(len(predictions), with_one_more)


def weights_by_squares(products: Array) -> Array:
    """Return the ensemble weights that minimize squared error, from the inner products of candidates' residuals."""
    return greedy_weights(len(products), lambda counts: 2 * products @ counts + products.diagonal())

"""Blend the trials' validation predictions: choose each trial's weight, and the rule that picks a class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from overtune_runner.analysis.ensembles import weights_by_loss, weights_by_squares
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.types import Array

# The share of the class frequencies in every probability, so that none is zero.
SMOOTHING = 0.001
# A class's probability is divided by its frequency to one of these powers. 1 treats all classes alike.
FREQUENCY_POWERS = {"balanced_accuracy": [1.0], "recall": [1.0], "f1": [0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5]}


@dataclass(frozen=True)
class Decision:
    # The class frequencies. This and `utilities` are None for regression.
    frequencies: Array | None = None
    # Utilities by true and then predicted class. The class with the highest expected utility is predicted.
    utilities: Array | None = None

    def probabilities(self, blended: Array) -> Array:
        assert self.frequencies is not None
        return np.asarray((1 - SMOOTHING) * blended + SMOOTHING * self.frequencies)

    def calls(self, blended: Array) -> Array:
        """Return the predicted labels, or the predicted values for regression."""
        if self.utilities is None:
            return blended[:, 0]
        return np.asarray((self.probabilities(blended) @ self.utilities).argmax(axis=1))

    def for_scoring(self, blended: Array, scorer: Scorer) -> Array:
        return self.probabilities(blended) if scorer.needs_scores else self.calls(blended)


class Blender:
    """Chooses the weights of a blend of trials.

    Most metrics use squared error for this, since an error rate is too coarse to rank near-equal blends.
    """

    def __init__(self, scorer: Scorer, truth: Array, predictions: Array) -> None:
        """Take `predictions` of shape (trials, rows, outputs)."""
        self.scorer, self.truth, self.predictions = scorer, truth, predictions
        self._products = self._residual_products(np.arange(len(truth)))

    def targets(self, rows: Array) -> Array:
        truth = self.truth[rows, None]
        return truth == np.arange(self.scorer.n_classes) if self.scorer.n_classes else truth

    @cached_property
    def weights(self) -> Array:
        return self._weights_without(np.empty(0, dtype=int))

    def _weights_without(self, without: Array) -> Array:
        """Return the blend's weights, chosen without the rows in `without`."""
        if self.scorer.metric not in ("mae", "log_loss"):
            return weights_by_squares(self._products - self._residual_products(without))
        rows = np.delete(np.arange(len(self.truth)), without)
        truth, decision = self.truth[rows], self._decision(rows, 0.0)
        return weights_by_loss(
            self.predictions[:, rows], lambda mean: self.scorer.loss(truth, decision.for_scoring(mean, self.scorer))
        )

    def blend(self, weights: Array, rows: Array | slice = slice(None)) -> Array:
        return np.asarray(
            sum(weights[trial] * self.predictions[trial, rows].astype(float) for trial in np.flatnonzero(weights))
        )

    def decision(self, weights: Array, without: Array | None = None) -> Decision:
        rows = np.delete(np.arange(len(self.truth)), [] if without is None else without)
        options = [self._decision(rows, power) for power in FREQUENCY_POWERS.get(self.scorer.metric, [0.0])]
        if len(options) == 1:
            return options[0]
        blended = self.blend(weights, rows)
        return min(options, key=lambda option: self.scorer.loss(self.truth[rows], option.calls(blended)))

    def cross_fitted(self, parts: list[Array]) -> Array:
        """Return each part's predictions, with the weights and the decision rule chosen on the other parts."""
        predicted = []
        for part in parts:
            weights = self._weights_without(part)
            predicted.append(self.decision(weights, without=part).for_scoring(self.blend(weights, part), self.scorer))
        return np.concatenate(predicted)

    def _decision(self, rows: Array, power: float) -> Decision:
        if not self.scorer.n_classes:
            return Decision()
        counts = np.bincount(self.truth[rows], minlength=self.scorer.n_classes).clip(0.5)
        frequencies = counts / counts.sum()
        return Decision(frequencies, np.diag(frequencies**-power) if self.scorer.costs is None else -self.scorer.costs)

    def _residual_products(self, rows: Array) -> Array:
        residuals = np.subtract(self.predictions[:, rows], self.targets(rows), dtype=np.float64)
        flat = residuals.reshape(len(residuals), residuals[0].size)
        return np.asarray(flat @ flat.T)

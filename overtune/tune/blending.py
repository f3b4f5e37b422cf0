"""Blend the trials' validation predictions: choose each trial's weight, and the rule that picks a class."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from overtune.tune.targets import is_imbalanced
from overtune_runner.analysis.ensembles import weights_by_loss, weights_by_squares
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.types import Array

# The share of the class frequencies in every probability, so that none is zero.
SMOOTHING = 0.001
# A class's probability is divided by its frequency to one of these powers. 1 treats all classes alike.
POWERS = [0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5]
FREQUENCY_POWERS = {"balanced_accuracy": [1.0], "recall": [1.0], "f1": POWERS}
# A metric of ranks has no threshold, and at one half a rare class is never called. So the calls suit a kindred metric.
CALLED_FOR = {"roc_auc": "balanced_accuracy", "average_precision": "f1"}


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

    @property
    def threshold(self) -> float | None:
        """The probability above which the second of two classes is called. It is None if one is always called."""
        if self.utilities is None or len(self.utilities) != 2:
            return None
        for_first, for_second = self.utilities.diagonal() - self.utilities[[0, 1], [1, 0]]
        return float(for_first / (for_first + for_second)) if min(for_first, for_second) > 0 else None

    def for_scoring(self, blended: Array, scorer: Scorer) -> Array:
        return self.probabilities(blended) if scorer.needs_scores else self.calls(blended)


class Blender:
    """Chooses the weights of a blend of trials.

    Most metrics use squared error for this, since an error rate is too coarse to rank near-equal blends.
    """

    def __init__(self, scorer: Scorer, truth: Array, predictions: Array, row_weights: Array | None = None) -> None:
        """Take `predictions` of shape (trials, rows, outputs)."""
        self.scorer, self.truth, self.predictions = scorer, truth, predictions
        self.row_weights = row_weights
        self._products = self._residual_products(np.arange(len(truth)))

    def loss_on(self, rows: Array, predicted: Array, scorer: Scorer | None = None) -> float:
        return (scorer or self.scorer).loss(
            self.truth[rows], predicted, None if self.row_weights is None else self.row_weights[rows]
        )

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
        decision = self._decision(rows, 0.0)
        return weights_by_loss(
            self.predictions[:, rows], lambda mean: self.loss_on(rows, decision.for_scoring(mean, self.scorer))
        )

    def blend(self, weights: Array, rows: Array | slice = slice(None)) -> Array:
        return np.asarray(
            sum(weights[trial] * self.predictions[trial, rows].astype(float) for trial in np.flatnonzero(weights))
        )

    def decision(self, weights: Array, without: Array | None = None) -> Decision:
        rows = np.delete(np.arange(len(self.truth)), [] if without is None else without)
        metric, powers = self.scorer.metric, FREQUENCY_POWERS.get(self.scorer.metric, [0.0])
        if metric in CALLED_FOR and self.scorer.n_classes == 2 and is_imbalanced(np.bincount(self.truth, minlength=2)):
            metric, powers = CALLED_FOR[metric], POWERS
        options = [self._decision(rows, power) for power in powers]
        if len(options) == 1:
            return options[0]
        blended = self.blend(weights, rows)
        return min(
            options, key=lambda option: self.loss_on(rows, option.calls(blended), replace(self.scorer, metric=metric))
        )

    def cross_fitted(self, parts: list[Array]) -> Array:
        """Return each part's predictions, with the weights and the decision rule chosen on the other parts."""
        predicted = []
        for part in parts:
            weights = self._weights_without(part)
            # Scores do not depend on the rule that picks a class.
            others = np.delete(np.arange(len(self.truth)), part)
            decision = self._decision(others, 0.0) if self.scorer.needs_scores else self.decision(weights, without=part)
            predicted.append(decision.for_scoring(self.blend(weights, part), self.scorer))
        return np.concatenate(predicted)

    def _decision(self, rows: Array, power: float) -> Decision:
        if not self.scorer.n_classes:
            return Decision()
        counts = np.bincount(
            self.truth[rows], None if self.row_weights is None else self.row_weights[rows], self.scorer.n_classes
        ).clip(0.5)
        frequencies = counts / counts.sum()
        return Decision(frequencies, np.diag(frequencies**-power) if self.scorer.costs is None else -self.scorer.costs)

    def _residual_products(self, rows: Array) -> Array:
        residuals = np.subtract(self.predictions[:, rows], self.targets(rows), dtype=np.float64)
        if self.row_weights is not None:
            residuals *= np.sqrt(self.row_weights[rows, None])
        flat = residuals.reshape(len(residuals), residuals[0].size)
        return np.asarray(flat @ flat.T)

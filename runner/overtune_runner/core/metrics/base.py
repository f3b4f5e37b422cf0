"""What a metric is, and what it is computed from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from overtune_runner.core.types import Array


@dataclass
class Predictions:
    """One model's predictions for some rows: a label or a value per row, or a matrix with a score for each class."""

    truth: Array
    predicted: Array
    # The number of classes is 0 for regression.
    n_classes: int
    # Each row of this matrix is a bootstrap draw, which says how often each prediction counts.
    weights: Array | None = None
    # The cost of each mistake, by true and then predicted class.
    costs: Any = None

    def mean(self, values: Array) -> Any:
        """Return the mean of one value per prediction, once for each bootstrap draw if there are any."""
        return values.mean() if self.weights is None else self.weights @ values / self.weights.sum(axis=1)

    @cached_property
    def labels(self) -> Array:
        return self.predicted if self.predicted.ndim == 1 else self.predicted.argmax(axis=1)

    @cached_property
    def class_counts(self) -> list[Array]:
        """For each class, the number of correct predictions, of true rows and of predicted rows."""
        if self.weights is None:
            cells = np.bincount(self.truth * self.n_classes + self.labels, minlength=self.n_classes**2)
            confusion = cells.reshape(self.n_classes, -1)
            return [confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)]
        is_true, is_predicted = (labels[:, None] == np.arange(self.n_classes) for labels in (self.truth, self.labels))
        return np.split(self.weights @ np.hstack([is_true & is_predicted, is_true, is_predicted]), 3, axis=1)


def unknown_loss(rows: Predictions) -> Any:
    raise TypeError("A benchmark or another tool gives these losses, and overtune cannot compute them.")


@dataclass(frozen=True)
class Metric:
    """A metric is kept as a loss, so lower is better. A score s, such as accuracy, is stored as 1 - s."""

    title: str
    loss: Callable[[Predictions], Any]
    higher_is_better: bool = False
    for_regression: bool = False
    # The power of the target's unit in the loss.
    unit_power: int = 0
    needs: Literal["labels", "scores", "probabilities", "costs", "logarithms"] = "labels"
    # The loss to this power is a mean over the rows. It is None if no power is, as for ROC AUC.
    row_mean_power: int | None = None
    # The best constant prediction for a regression target.
    centre: Callable[[Array], Any] = np.mean
    # The name of scikit-learn's scorer, where that differs from ours.
    scorer_name: str | None = None

    @property
    def is_rate(self) -> bool:
        """Whether the loss lies between 0 and 1, as a share of rows or of pairs does."""
        return self.higher_is_better and not self.for_regression

    @property
    def is_unit_free(self) -> bool:
        """Whether its losses on different datasets can be averaged as they are."""
        return self.unit_power == 0 and self.loss is not unknown_loss

    @property
    def needs_scores(self) -> bool:
        return self.needs in ("scores", "probabilities")

    def quoted(self, loss: Any) -> Any:
        """Return a loss, or a column of losses, as people quote it: accuracy, say, and not the error rate."""
        return 1 - loss if self.higher_is_better and loss is not None else loss

"""What an optimizer is told about a trial that succeeded."""

from typing import Protocol

import numpy as np


class Feedback(Protocol):
    def answer(self, train_loss: float, val_loss: float, standard_error: float | None = None) -> float: ...


class PlainFeedback:
    def answer(self, train_loss: float, val_loss: float, standard_error: float | None = None) -> float:
        return val_loss


class Thresholdout:
    """Reveals the validation loss, with noise, only where it departs from the training loss."""

    def __init__(self, rho: float, seed: int) -> None:
        self._rho = rho
        self._random = np.random.RandomState(seed)
        # In units of rho.
        self._threshold_noise = self._random.laplace()

    def answer(self, train_loss: float, val_loss: float, standard_error: float | None = None) -> float:
        threshold = 2 * self._rho + 2 * self._rho * self._threshold_noise
        if abs(val_loss - train_loss) <= threshold + self._random.laplace(scale=4 * self._rho):
            return train_loss
        noisy = val_loss + self._random.laplace(scale=self._rho)
        self._threshold_noise = self._random.laplace()
        return noisy


class AdaptiveThresholdout(Thresholdout):
    """Its noise follows the standard error of the best loss so far.

    An error rate of a half has the standard error 0.5 / sqrt(n), and there the two rules agree.
    """

    def __init__(self, noise_rate: float, seed: int) -> None:
        super().__init__(0.0, seed)
        self._noise_rate, self._best_loss = noise_rate, float("inf")

    def answer(self, train_loss: float, val_loss: float, standard_error: float | None = None) -> float:
        if val_loss < self._best_loss and standard_error is not None:
            self._best_loss, self._rho = val_loss, 2 * self._noise_rate * standard_error
        return super().answer(train_loss, val_loss)


class GaussianThresholdout:
    """`unit` is 1 / sqrt(n), in the loss's own unit."""

    def __init__(self, unit: float, seed: int) -> None:
        self._sigma, self._threshold = 0.2 * unit, 0.3 * unit
        self._random = np.random.RandomState(seed)

    def answer(self, train_loss: float, val_loss: float, standard_error: float | None = None) -> float:
        if abs(val_loss - train_loss) <= self._threshold + self._random.normal(scale=self._sigma):
            return train_loss
        return val_loss + self._random.normal(scale=self._sigma)

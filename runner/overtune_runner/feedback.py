"""What an optimizer is told about a trial that succeeded."""

from typing import Protocol

import numpy as np


class Feedback(Protocol):
    def answer(self, train_loss: float, val_loss: float) -> float: ...


class PlainFeedback:
    def answer(self, train_loss: float, val_loss: float) -> float:
        return val_loss


class Thresholdout:
    """Reveals the validation loss, with noise, only where it departs from the training loss."""

    def __init__(self, rho: float, seed: int) -> None:
        self._rho = rho
        self._random = np.random.RandomState(seed)
        self._threshold = self._draw_threshold()

    def answer(self, train_loss: float, val_loss: float) -> float:
        if abs(val_loss - train_loss) <= self._threshold + self._laplace(4):
            return train_loss
        noisy = val_loss + self._laplace(1)
        self._threshold = self._draw_threshold()
        return noisy

    def _draw_threshold(self) -> float:
        return 2 * self._rho + self._laplace(2)

    def _laplace(self, multiple: int) -> float:
        return self._random.laplace(scale=multiple * self._rho)

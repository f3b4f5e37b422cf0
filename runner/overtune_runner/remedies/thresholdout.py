"""Thresholdout reveals the validation loss, with noise, only where it departs from the training loss."""

from typing import ClassVar

import numpy as np

from overtune_runner.core.ids import derive_seed
from overtune_runner.remedies.base import Remedy, RunFacts


class Thresholdout(Remedy):
    allows_shared_fits = True

    def __init__(self, facts: RunFacts) -> None:
        super().__init__(facts)
        self._random = np.random.RandomState(derive_seed(facts.seed, "thresholdout"))
        self._unit = facts.loss_unit if facts.loss_unit is not None and facts.optimizer.scale == "target" else 1.0


class Laplace(Thresholdout):
    title = "laplace-tho"
    options: ClassVar[tuple[str, ...]] = ("noise_rate", "scale")

    def __init__(self, facts: RunFacts) -> None:
        super().__init__(facts)
        self._rho = float(facts.optimizer.noise_rate / np.sqrt(facts.n_val) * self._unit)
        # The threshold's noise is in units of rho.
        self._threshold_noise = self._random.laplace()

    def answer(self, train_loss: float, val_loss: float, standard_error: float | None = None) -> float:
        threshold = 2 * self._rho + 2 * self._rho * self._threshold_noise
        if abs(val_loss - train_loss) <= threshold + self._random.laplace(scale=4 * self._rho):
            return train_loss
        noisy = val_loss + self._random.laplace(scale=self._rho)
        self._threshold_noise = self._random.laplace()
        return noisy


class Adaptive(Laplace):
    """Its noise follows the standard error of the best loss so far.

    An error rate of a half has the standard error 0.5 / sqrt(n), and there it agrees with the Laplace rule.
    """

    title = "adaptive-tho"
    options = ("noise_rate",)
    needs_standard_error = True
    _best_loss = float("inf")

    def answer(self, train_loss: float, val_loss: float, standard_error: float | None = None) -> float:
        if val_loss < self._best_loss and standard_error is not None:
            self._best_loss, self._rho = val_loss, 2 * self.facts.optimizer.noise_rate * standard_error
        return super().answer(train_loss, val_loss)


class Gaussian(Thresholdout):
    title = "gaussian-tho"
    options = ("scale",)

    def answer(self, train_loss: float, val_loss: float, standard_error: float | None = None) -> float:
        unit = float(self._unit / np.sqrt(self.facts.n_val))
        if abs(val_loss - train_loss) <= 0.3 * unit + self._random.normal(scale=0.2 * unit):
            return train_loss
        return val_loss + self._random.normal(scale=0.2 * unit)

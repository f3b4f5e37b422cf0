"""ParEGO (Knowles, 2006): each proposal comes from a surrogate of another random weighting of the objectives."""

import numpy as np

from overtune_runner.core.types import Array
from overtune_runner.optimizers.base import Problem
from overtune_runner.optimizers.bo import Bo

# The weighted sum's share in the augmented Tchebycheff function.
AUGMENTATION = 0.05


class ParEgo(Bo):
    batch = 1

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._weights = self.problem.stream("weights")

    def costs(self, losses: Array) -> Array:
        ranges = np.ptp(losses, axis=0)
        scaled = (losses - losses.min(axis=0)) / np.where(ranges, ranges, 1)
        weighted = scaled * self._weights.dirichlet(np.ones(len(ranges)))
        return np.asarray(weighted.max(axis=1) + AUGMENTATION * weighted.sum(axis=1))

"""The tuned model: a weighted blend of fitted scikit-learn estimators."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from overtune.tune.blending import Decision
from overtune.tune.fitting import outputs
from overtune.tune.schema import Schema
from overtune_runner.core.types import Array, Estimator

BLOCK_ROWS = 50_000


@dataclass(frozen=True)
class Member:
    weight: float
    features: str
    learner: Estimator


@dataclass(frozen=True)
class Model:
    schema: Schema
    n_classes: int
    # Each kind of features that a member takes, as a fitted transformer.
    features: dict[str, Estimator]
    members: list[Member]
    decision: Decision
    # The members predict a standardized regression target, (y - centre) / scale.
    centre: float
    scale: float

    def blend(self, frame: pl.DataFrame) -> Array:
        """Return the members' weighted output, which `decision` turns into predictions or probabilities."""
        blocks: list[Any] = [np.empty((0, self.n_classes or 1))]
        for rows in frame.iter_slices(BLOCK_ROWS):
            X = self.schema.matrix(rows)
            prepared = {kind: features.transform(X) for kind, features in self.features.items()}
            blocks.append(
                sum(m.weight * outputs(m.learner, prepared[m.features], self.n_classes) for m in self.members)
            )
        return np.asarray(np.concatenate(blocks) * self.scale + self.centre)

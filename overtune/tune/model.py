"""The tuned model: a weighted blend of fitted scikit-learn estimators."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from overtune.tune.blending import Decision
from overtune.tune.fitting import Blend
from overtune.tune.schema import Schema
from overtune_runner.core.types import Array

BLOCK_ROWS = 50_000


@dataclass(frozen=True)
class Model:
    schema: Schema
    fitted: Blend
    decision: Decision

    def blend(self, frame: pl.DataFrame) -> Array:
        """Return the members' weighted output, which `decision` turns into predictions or probabilities."""
        blocks = (self.fitted.outputs(self.schema.matrix(rows)) for rows in frame.iter_slices(BLOCK_ROWS))
        return self.fitted.target.restored(np.concatenate([np.empty((0, self.fitted.n_classes or 1)), *blocks]))

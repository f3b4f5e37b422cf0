"""Cross-validation pools the training and validation rows, and validates on each part of them in turn."""

from typing import Annotated

from pydantic import Field

from overtune_runner.core.spec import Count
from overtune_runner.core.splitting import Fold, Structure
from overtune_runner.core.types import Array
from overtune_runner.resampling.base import ResamplingSpec, Sizes


class CrossValidation(ResamplingSpec):
    partitions_pool = True
    folds: Annotated[Count, Field(ge=2, le=100)] = 10

    def cut(self, structure: Structure, ordered: Array, train_share: float) -> list[Fold]:
        return structure.folds(ordered, self.folds)

    @property
    def n_folds(self) -> int:
        return self.folds

    def fold_sizes(self, sizes: Sizes) -> Sizes:
        pooled = sizes.train + sizes.val
        return Sizes(pooled - pooled // self.folds, pooled // self.folds, sizes.test)

"""Holdout validates every trial on one set of rows."""

from overtune_runner.core.splitting import Fold, Structure
from overtune_runner.core.types import Array
from overtune_runner.resampling.base import ResamplingSpec


class Holdout(ResamplingSpec):
    def cut(self, structure: Structure, ordered: Array, train_share: float) -> list[Fold]:
        return [structure.holdout(ordered, train_share)]

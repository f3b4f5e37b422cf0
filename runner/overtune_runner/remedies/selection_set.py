"""A selection set picks the winner on rows whose loss the optimizer is never told."""

from overtune_runner.core.splitting import Fold
from overtune_runner.core.types import Array
from overtune_runner.remedies.base import Remedy


class SelectionSet(Remedy):
    title = "selection-set"
    searched_share = 0.75
    allows_shared_fits = True

    @staticmethod
    def use_held_back(folds: list[Fold], held_back: Array) -> list[Fold]:
        return [Fold(fold.train, held_back, search_val=fold.val) for fold in folds]

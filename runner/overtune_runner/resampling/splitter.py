"""Which rows train, validate and test."""

from dataclasses import dataclass

import numpy as np

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import derive_seed
from overtune_runner.core.splitting import Fold, Structure
from overtune_runner.core.trial import RESCORE
from overtune_runner.core.types import Array
from overtune_runner.resampling.base import MAX_TEST_ROWS, ResamplingSpec

PAST_SHARE = 0.6


@dataclass(frozen=True)
class Splitter:
    """Gives each trial its folds, as positions in the pool."""

    spec: ResamplingSpec
    structure: Structure
    n_rows: int
    train_share: float
    seed: int

    def folds(self, iteration: int = 1) -> list[Fold]:
        searched, held_back = np.arange(self.n_rows), np.arange(0)
        if self.spec.searched_share < 1:
            parts = self.structure.holdout(searched, self.spec.searched_share)
            searched, held_back = parts.train, parts.val
        folds, draw = [], iteration if self.spec.reshuffle else 1
        for repeat in range(self.spec.repeats):
            # The pool is already shuffled or in time order, and the first split keeps that order.
            ordered = searched if (draw, repeat) == (1, 0) else self._arranged(searched, draw, repeat)
            folds += self.spec.cut(self.structure, ordered, self.train_share)
        for remedy in self.spec.remedies.values():
            folds = remedy.use_held_back(folds, held_back)
        return folds

    def rescoring_folds(self) -> list[Fold]:
        """Return the fresh splits of all pooled rows on which a remedy's finalists are scored again."""
        return [
            self.structure.holdout(self._arranged(np.arange(self.n_rows), "rescore", split), remedy.searched_share)
            for remedy in self.spec.remedies.values()
            for split in range(remedy.rescoring_splits)
        ]

    def folds_of(self, iteration: int, origin: str) -> list[Fold]:
        return self.rescoring_folds() if origin == RESCORE else self.folds(iteration)

    def _arranged(self, rows: Array, *names: object) -> Array:
        return self.structure.arrange(rows, derive_seed(self.seed, "split", *names))


@dataclass(frozen=True)
class Split:
    """Row numbers of the pool, which the search may use, and of the test set, which it may not."""

    pool: Array
    test: Array
    splitter: Splitter


def make_split(n_rows: int, spec: ResamplingSpec, run_seed: int, structure: Structure | None = None) -> Split:
    sizes, structure = spec.sizes(n_rows), structure or Structure()
    ordered, n_pooled = structure.arrange(np.arange(n_rows), derive_seed(run_seed, "split")), sizes.train + sizes.val
    if structure.times is None:
        aside, rest = structure.cut(ordered, [spec.reserve or n_pooled])
        pool = structure.cut(aside, [n_pooled])[0] if (spec.reserve or 0) > n_pooled else aside
        test = rest[:MAX_TEST_ROWS].copy()
    else:
        if spec.reshuffle or spec.repeats > 1 or spec.rescoring_fits:
            raise OvertuneError(f"{spec.title} shuffles the rows again, which would break their order in time.")
        # The pool is a sample of the past, and the test set one of the future.
        past, future = structure.cut(ordered, [max(spec.reserve or n_pooled, round(PAST_SHARE * n_rows))])
        random = np.random.RandomState(derive_seed(run_seed, "sample"))
        pool, test = (
            rows[np.sort(random.permutation(len(rows))[:most])]
            for rows, most in ((past, n_pooled), (future, MAX_TEST_ROWS))
        )
    return Split(pool, test, Splitter(spec, structure.take(pool), len(pool), sizes.train / n_pooled, run_seed))

"""Which rows train, validate and test."""

from dataclasses import dataclass
from typing import NamedTuple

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

    def refit_fold(self) -> Fold:
        return Fold(np.arange(self.n_rows), np.arange(0))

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


class Turn(NamedTuple):
    """What decides a run's outer fold. The repetitions of a study take the folds in turn."""

    study_seed: int = 0
    repetition: int = 1


def outer_fold(n_rows: int, n_folds: int, structure: Structure, turn: Turn) -> Fold:
    """Return a repetition's test rows as `val`. The rows are shuffled anew once every fold has had its turn."""
    if n_folds > n_rows // 2:
        raise OvertuneError(f"{n_folds} outer folds need at least {2 * n_folds} rows, and it has {n_rows}.")
    shuffle, position = divmod(turn.repetition - 1, n_folds)
    ordered = structure.arrange(np.arange(n_rows), derive_seed(turn.study_seed, "outer", shuffle))
    return structure.folds(ordered, n_folds)[position]


def make_split(
    n_rows: int, spec: ResamplingSpec, run_seed: int, structure: Structure | None = None, outer: Fold | None = None
) -> Split:
    """Choose a run's pool and test rows. With `outer`, its `val` rows test, and the pool comes from its others."""
    structure = structure or Structure()
    if structure.times is not None and (spec.reshuffle or spec.repeats > 1 or spec.rescoring_fits):
        raise OvertuneError(f"{spec.title} shuffles the rows again, which would break their order in time.")
    sizes = spec.sizes_beside(len(outer.val), len(outer.train)) if outer else spec.sizes(n_rows)
    ordered = structure.arrange(outer.train if outer else np.arange(n_rows), derive_seed(run_seed, "split"))
    n_pooled, random = sizes.train + sizes.val, np.random.RandomState(derive_seed(run_seed, "sample"))

    def at_most(count: int, rows: Array) -> Array:
        if structure.times is not None:
            return np.asarray(rows[np.sort(random.permutation(len(rows))[:count])])
        return structure.cut(rows, [count])[0] if len(rows) > count else rows

    if outer:
        pool, test = at_most(n_pooled, ordered), outer.val
    elif structure.times is None:
        aside, rest = structure.cut(ordered, [n_aside := spec.reserved_rows(n_rows) or n_pooled])
        pool, test = at_most(n_pooled, aside) if n_aside > n_pooled else aside, rest[:MAX_TEST_ROWS].copy()
    else:
        # The pool is a sample of the past, and the test set one of the future.
        past, future = structure.cut(ordered, [max(spec.reserved_rows(n_rows) or n_pooled, round(PAST_SHARE * n_rows))])
        pool, test = at_most(n_pooled, past), at_most(MAX_TEST_ROWS, future)
    return Split(pool, test, Splitter(spec, structure.take(pool), len(pool), sizes.train / n_pooled, run_seed))

"""Which rows train, validate and test."""

import math
from dataclasses import dataclass

import numpy as np

from overtune_runner.aliases import Array
from overtune_runner.errors import OvertuneError
from overtune_runner.naming import derive_seed
from overtune_runner.splitting import Fold, Structure
from overtune_runner.study.spec import RESCORING_SPLITS, ResamplingSpec
from overtune_runner.trial import RESCORE

SMALL_DATASET_ROWS = 3000
TRAIN_ROWS, VALIDATION_ROWS, MAX_TEST_ROWS = 1000, 500, 100_000
PAST_SHARE = 0.6
# How much of the pool the optimizer gets under each kind of selection.
SEARCHED_SHARES = {"set": 0.75, "two-phase": 0.7}


@dataclass(frozen=True)
class Sizes:
    train: int
    val: int
    test: int


@dataclass(frozen=True)
class Splitter:
    """Gives each trial its folds, as positions in the pool."""

    spec: ResamplingSpec
    structure: Structure
    n_rows: int
    train_share: float
    seed: int

    def folds(self, iteration: int = 1) -> list[Fold]:
        searched, selection = np.arange(self.n_rows), None
        if self.spec.selection:
            parts = self.structure.holdout(searched, SEARCHED_SHARES[self.spec.selection])
            searched, selection = parts.train, parts.val
        folds, draw = [], iteration if self.spec.reshuffle else 1
        for repeat in range(self.spec.repeats):
            # The pool is already in a fair order, and the first split keeps it.
            ordered = searched if (draw, repeat) == (1, 0) else self._arranged(searched, draw, repeat)
            if self.spec.name == "cv":
                folds += self.structure.folds(ordered, self.spec.folds)
            else:
                folds.append(self.structure.holdout(ordered, self.train_share))
        if self.spec.selection == "set" and selection is not None:
            return [Fold(fold.train, selection, guide=fold.val) for fold in folds]
        return folds

    def rescoring_folds(self) -> list[Fold]:
        """Those of two-phase selection's second phase."""
        orders = (self._arranged(np.arange(self.n_rows), "rescore", split) for split in range(RESCORING_SPLITS))
        return [self.structure.holdout(ordered, SEARCHED_SHARES["two-phase"]) for ordered in orders]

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

    @property
    def folds(self) -> list[Fold]:
        return self.splitter.folds()


def split_sizes(n_rows: int, spec: ResamplingSpec) -> Sizes:
    if n_rows > SMALL_DATASET_ROWS:
        train, val = TRAIN_ROWS, VALIDATION_ROWS
    else:
        pooled = n_rows - math.ceil(2 * n_rows / 5)
        val = round(pooled / 3)
        train = pooled - val
    train, val = spec.train_size or train, spec.val_size or val
    set_aside = spec.reserve or train + val
    if set_aside < train + val:
        raise OvertuneError(
            f"`reserve` is {set_aside:,}, fewer than {train:,} training + {val:,} validation rows. "
            "Raise it, or lower `train_size` or `val_size`."
        )
    if set_aside >= n_rows:
        raise OvertuneError(f"{spec.title} takes {set_aside:,} of the {n_rows:,} rows and leaves none to test on.")
    searched = round((train + val) * SEARCHED_SHARES.get(spec.selection or "", 1))
    if spec.name == "cv" and spec.folds > searched:
        raise OvertuneError(f"{spec.folds} folds need more than the {searched} pooled rows.")
    return Sizes(train, val, min(n_rows - set_aside, MAX_TEST_ROWS))


def make_split(n_rows: int, spec: ResamplingSpec, run_seed: int, structure: Structure | None = None) -> Split:
    sizes, structure = split_sizes(n_rows, spec), structure or Structure()
    ordered, n_pooled = structure.arrange(np.arange(n_rows), derive_seed(run_seed, "split")), sizes.train + sizes.val
    if structure.times is None:
        aside, rest = structure.cut(ordered, [spec.reserve or n_pooled])
        pool = structure.cut(aside, [n_pooled])[0] if (spec.reserve or 0) > n_pooled else aside
        test = rest[:MAX_TEST_ROWS].copy()
    else:
        if spec.reshuffle or spec.repeats > 1 or spec.selection == "two-phase":
            raise OvertuneError(f"{spec.title} shuffles the rows again, which would break their order in time.")
        # The pool is a sample of the past, and the test set one of the future.
        past, future = structure.cut(ordered, [max(spec.reserve or n_pooled, round(PAST_SHARE * n_rows))])
        random = np.random.RandomState(derive_seed(run_seed, "sample"))
        pool, test = (
            rows[np.sort(random.permutation(len(rows))[:most])]
            for rows, most in ((past, n_pooled), (future, MAX_TEST_ROWS))
        )
    return Split(pool, test, Splitter(spec, structure.take(pool), len(pool), sizes.train / n_pooled, run_seed))

"""Which rows train, validate and test."""

import math
from dataclasses import dataclass

import numpy as np

from overtune_runner.aliases import Array
from overtune_runner.errors import OvertuneError
from overtune_runner.naming import derive_seed
from overtune_runner.study.spec import ResamplingSpec

SMALL_DATASET_ROWS = 3000
TRAIN_ROWS, VALIDATION_ROWS, MAX_TEST_ROWS = 1000, 500, 100_000


@dataclass(frozen=True)
class Sizes:
    train: int
    val: int
    test: int


@dataclass(frozen=True)
class Fold:
    """Positions in the pool."""

    train: Array
    val: Array


@dataclass(frozen=True)
class Split:
    """Row numbers of the pool, which the search may use, and of the test set, which it may not."""

    pool: Array
    test: Array
    folds: list[Fold]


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
        raise OvertuneError(f"`reserve` is {set_aside:,}, fewer than {train:,} training + {val:,} validation rows.")
    if set_aside >= n_rows:
        raise OvertuneError(f"{spec.title} takes {set_aside:,} of the {n_rows:,} rows and leaves none to test on.")
    if spec.fits_per_trial > train + val:
        raise OvertuneError(f"{spec.folds} folds need more than the {train + val} pooled rows.")
    return Sizes(train, val, min(n_rows - set_aside, MAX_TEST_ROWS))


def make_split(n_rows: int, spec: ResamplingSpec, run_seed: int) -> Split:
    sizes = split_sizes(n_rows, spec)
    shuffled = np.random.RandomState(derive_seed(run_seed, "split")).permutation(n_rows)
    positions = np.arange(sizes.train + sizes.val)
    if spec.name == "cv":
        folds = [Fold(np.setdiff1d(positions, val), val) for val in np.array_split(positions, spec.folds)]
    else:
        folds = [Fold(positions[: sizes.train], positions[sizes.train :])]
    first_test = spec.reserve or len(positions)
    return Split(shuffled[positions], shuffled[first_test : first_test + sizes.test].copy(), folds)

"""The options that all resamplings take, and the sizes of their parts."""

import math
from abc import abstractmethod
from typing import Annotated, ClassVar, NamedTuple, Self

from pydantic import Field, model_validator

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.spec import Count, Label
from overtune_runner.core.splitting import Fold, Structure
from overtune_runner.core.types import Array
from overtune_runner.remedies import RESAMPLING_REMEDIES
from overtune_runner.remedies.base import SpecWithRemedies

SMALL_DATASET_ROWS = 3000
TRAIN_ROWS, VALIDATION_ROWS, MAX_TEST_ROWS = 1000, 500, 100_000


class Sizes(NamedTuple):
    train: int
    val: int
    test: int


class ResamplingSpec(SpecWithRemedies):
    offered = RESAMPLING_REMEDIES
    # Whether its folds validate on consecutive parts of the pool, as equal in size as can be.
    partitions_pool: ClassVar[bool] = False
    name: str
    label: Label | None = None
    train_size: Annotated[Count, Field(ge=4)] | None = None
    val_size: Count | None = None
    reserve: Count | None = None
    stratify: bool = False
    repeats: Annotated[Count, Field(le=100)] = 1
    reshuffle: bool = False

    @abstractmethod
    def cut(self, structure: Structure, ordered: Array, train_share: float) -> list[Fold]:
        """Split rows, which are already shuffled or in time order, into `n_folds` folds."""

    @property
    def n_folds(self) -> int:
        return 1

    def fold_sizes(self, sizes: Sizes) -> Sizes:
        """Return the sizes of one fold's parts, from which a run's cost is estimated."""
        return sizes

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        for key, remedy in self.remedies.items():
            if remedy.needs_several_fits and self.fits_per_trial == 1:
                raise ValueError(f"`{key}` needs several fits per trial: cv, or `repeats`.")
        return self

    @property
    def fits_per_trial(self) -> int:
        return self.n_folds * self.repeats

    @property
    def rescoring_fits(self) -> int:
        return sum(remedy.rescored_trials * remedy.rescoring_splits for remedy in self.remedies.values())

    @property
    def searched_share(self) -> float:
        return math.prod(remedy.searched_share for remedy in self.remedies.values())

    @property
    def title(self) -> str:
        sizes = (("train", self.train_size), ("val", self.val_size), ("reserve", self.reserve))
        parts = (
            f"{self.name}{self.n_folds if self.n_folds > 1 else ''}",
            self.repeats > 1 and f"x{self.repeats}",
            self.stratify and "stratified",
            self.reshuffle and "reshuffled",
            *(remedy.title for remedy in self.remedies.values()),
            *(f"{word}{size}" for word, size in sizes if size),
        )
        return self.label or "-".join(str(part) for part in parts if part)

    def sizes(self, n_rows: int) -> Sizes:
        """Return how many of a dataset's rows train, validate and test."""
        train, val = TRAIN_ROWS, VALIDATION_ROWS
        if n_rows <= SMALL_DATASET_ROWS:
            pooled = n_rows - math.ceil(2 * n_rows / 5)
            train, val = pooled - round(pooled / 3), round(pooled / 3)
        train, val = self.train_size or train, self.val_size or val
        if (set_aside := self.reserve or train + val) < train + val:
            raise OvertuneError(
                f"`reserve` is {set_aside:,}, fewer than {train:,} training + {val:,} validation rows. "
                "Raise it, or lower `train_size` or `val_size`."
            )
        if set_aside >= n_rows:
            raise OvertuneError(f"{self.title} takes {set_aside:,} of the {n_rows:,} rows and leaves none to test on.")
        if self.n_folds > (searched := round((train + val) * self.searched_share)):
            raise OvertuneError(f"{self.n_folds} folds need more than the {searched} pooled rows.")
        return Sizes(train, val, min(n_rows - set_aside, MAX_TEST_ROWS))

"""The options that all resamplings take, and the sizes of their parts."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.spec import Count, Label
from overtune_runner.core.splitting import MIN_TRAINING_ROWS, Fold, Structure
from overtune_runner.core.types import Array
from overtune_runner.remedies import RESAMPLING_REMEDIES
from overtune_runner.remedies.base import SpecWithRemedies

SMALL_DATASET_ROWS = 3000
TRAIN_ROWS, VALIDATION_ROWS, MAX_TEST_ROWS = 1000, 500, 100_000
# Shares that leave less than this to test on were meant as shares of something else.
MIN_SHARE_TESTED = 0.02


class Sizes(NamedTuple):
    train: int
    val: int
    test: int


def _rows_or_share(given: Any) -> int | float:
    try:
        size = math.nan if isinstance(given, bool) else float(given)
    except TypeError, ValueError:
        size = math.nan
    # Written as 1.0, a size could be one row or all of them.
    if not (0 < size < 1 or (size >= 1 and size.is_integer())) or str(given) == "1.0":
        raise ValueError(f"must be a whole number of rows, or a share between 0 and 1, got {given!r}.")
    return size if size < 1 else int(size)


def _refit_choice(given: Any) -> Any:
    if not isinstance(given, bool) and given != "incumbents":
        raise ValueError(f"must be true, false or incumbents, got {given!r}.")
    return given


Size = Annotated[int | float, BeforeValidator(_rows_or_share)]


def _in_rows(size: float | None, n_rows: int, rounded: Callable[[float], int]) -> int | None:
    # The inner rounding keeps 0.29 of 100 rows from being just under 29.
    return None if size is None else rounded(round(size * n_rows, 6) if size < 1 else size)


class ResamplingSpec(SpecWithRemedies):
    offered = RESAMPLING_REMEDIES
    # Whether its folds validate on consecutive parts of the pool, as equal in size as can be.
    partitions_pool: ClassVar[bool] = False
    name: str
    label: Label | None = None
    train_size: Size | None = None
    val_size: Size | None = None
    reserve: Size | None = None
    stratify: bool = False
    repeats: Annotated[Count, Field(le=100)] = 1
    reshuffle: bool = False
    outer_folds: Annotated[Count, Field(ge=2, le=100)] | None = None
    # Which trials are also scored after a fit on all pooled rows. It does not change the search.
    refit: Annotated[bool | Literal["incumbents"], BeforeValidator(_refit_choice)] = False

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
        if isinstance(self.train_size, int) and self.train_size < MIN_TRAINING_ROWS:
            raise ValueError(f"`train_size` must be at least {MIN_TRAINING_ROWS} rows, got {self.train_size}.")
        if self.outer_folds:
            self._refuse(["reserve"], "and `outer_folds` both choose the test rows, so give only one of them")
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
        sizes = {"train": self.train_size, "val": self.val_size, "reserve": self.reserve, "outer": self.outer_folds}
        parts = (
            f"{self.name}{self.n_folds if self.n_folds > 1 else ''}",
            self.repeats > 1 and f"x{self.repeats}",
            self.stratify and "stratified",
            self.reshuffle and "reshuffled",
            *(remedy.title for remedy in self.remedies.values()),
            *(f"{word}{size}" for word, size in sizes.items() if size),
        )
        return self.label or "-".join(str(part) for part in parts if part)

    def sizes(self, n_rows: int) -> Sizes:
        """Return how many of a dataset's rows train, validate and test."""
        train, val = TRAIN_ROWS, VALIDATION_ROWS
        if n_rows <= SMALL_DATASET_ROWS:
            pooled = n_rows - math.ceil(2 * n_rows / 5)
            train, val = pooled - round(pooled / 3), round(pooled / 3)
        given_train, given_val = self._given_sizes(n_rows)
        train, val = train if given_train is None else given_train, given_val or val
        if (set_aside := self.reserved_rows(n_rows) or train + val) < train + val:
            raise OvertuneError(
                f"`reserve` is {set_aside:,}, fewer than {train:,} training + {val:,} validation rows. "
                "Raise it, or lower `train_size` or `val_size`."
            )
        if set_aside >= n_rows:
            raise OvertuneError(f"{self.title} takes {set_aside:,} of the {n_rows:,} rows and leaves none to test on.")
        if self.shares and n_rows - set_aside < MIN_SHARE_TESTED * n_rows:
            raise OvertuneError(
                f"{self.title} trains on {train:,} rows and validates on {val:,}, which leaves only "
                f"{n_rows - set_aside:,} to test on. Give both `train_size` and `val_size`, or add `outer_folds`."
            )
        return self._checked(Sizes(train, val, min(n_rows - set_aside, MAX_TEST_ROWS)))

    def sizes_beside(self, n_test: int, n_others: int) -> Sizes:
        """Return the sizes if the test rows are given. A size that is not set takes what is left of the others."""
        train, val = self._given_sizes(n_others)
        val = val or (round(n_others / 3) if train is None else max(n_others - train, 1))
        train = max(n_others - val, 1) if train is None else train
        if train + val > n_others:
            raise OvertuneError(
                f"{self.title} needs {train + val:,} rows, but only {n_others:,} lie outside a test fold. "
                "Lower `train_size` or `val_size`."
            )
        return self._checked(Sizes(train, val, n_test))

    @property
    def shares(self) -> list[float]:
        return [size for size in (self.train_size, self.val_size) if size and size < 1]

    def reserved_rows(self, n_rows: int) -> int | None:
        return _in_rows(self.reserve, n_rows, math.ceil)

    def _given_sizes(self, n_rows: int) -> tuple[int | None, int | None]:
        # As in scikit-learn, shares that sum to 1 then use every row.
        return _in_rows(self.train_size, n_rows, math.floor), _in_rows(self.val_size, n_rows, math.ceil)

    def _checked(self, sizes: Sizes) -> Sizes:
        if sizes.train < MIN_TRAINING_ROWS:
            raise OvertuneError(f"{self.title} trains on {sizes.train} rows, and needs at least {MIN_TRAINING_ROWS}.")
        if self.n_folds > (searched := round((sizes.train + sizes.val) * self.searched_share)):
            raise OvertuneError(f"{self.n_folds} folds need more than the {searched} pooled rows.")
        return sizes

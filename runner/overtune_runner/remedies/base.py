"""The points at which a remedy may change a search."""

from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import ConfigDict, model_validator

from overtune_runner.core.spec import Spec, chosen
from overtune_runner.core.splitting import Fold
from overtune_runner.core.trial import Losses, Trial
from overtune_runner.core.types import Array


@dataclass(frozen=True)
class RunFacts:
    """All that a remedy knows about its run. It holds nothing about the test rows."""

    seed: int
    # The number of rows whose loss steers the search.
    n_val: int
    # The spread of a regression target, in the unit of the loss. It is None for a loss without a unit.
    loss_unit: float | None
    # The optimizer's entry in the study.
    optimizer: Any


class Remedy:
    """A remedy overrides only what it changes. The class serves planning, and each run gets an instance."""

    # The remedy's part of the default label of a resampling or an optimizer.
    title: ClassVar[str]
    # The keys of the optimizer's entry that the remedy reads.
    options: ClassVar[tuple[str, ...]] = ()
    # The search gets this share of the pooled rows, and the rest are held back.
    searched_share = 1.0
    # After the search, at most this many finalists are scored again, each on this many fresh splits.
    rescored_trials, rescoring_splits = 0, 0
    needs_several_fits = needs_standard_error = False
    # Whether a trial's losses do not depend on the other trials, so that runs can share fitted models.
    allows_shared_fits = False

    def __init__(self, facts: RunFacts) -> None:
        self.facts = facts

    @staticmethod
    def use_held_back(folds: list[Fold], held_back: Array) -> list[Fold]:
        """Return a trial's folds, given the rows that the search does not get."""
        return folds

    def abandons(self, fidelity: float, fold_losses: list[float]) -> bool:
        """Return whether to skip a trial's remaining folds, given its losses so far."""
        return False

    def answer(self, train_loss: float, val_loss: float, standard_error: float | None = None) -> float:
        """Return the loss that the optimizer is told about a trial that did not fail."""
        return val_loss

    def observe(self, trial: Trial) -> None:
        """Take note of a trial that has ended."""

    def finalists(self, trials: list[Trial]) -> list[Trial]:
        """Return the trials to score again once the search has ended. The winner is one of them."""
        return []

    def combined_loss(self, first: Losses, second: Losses) -> float:
        """Return the loss by which a finalist is ranked, from those of the search and of the rescoring."""
        return second.mean


RemedyTable = dict[str, dict[str, type[Remedy]]]


class SpecWithRemedies(Spec):
    """An entry of a study file that also takes the keys of a table of remedies."""

    model_config = ConfigDict(extra="allow")
    offered: ClassVar[RemedyTable]

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*cls.model_fields, *cls.offered]

    @model_validator(mode="before")
    @classmethod
    def _check_remedies(cls, given: dict[str, Any]) -> dict[str, Any]:
        asked = {
            key: chosen(key, kinds, given[key]) for key, kinds in cls.offered.items() if given.get(key) is not None
        }
        return {key: value for key, value in given.items() if key not in cls.offered} | asked

    @property
    def remedies(self) -> dict[str, type[Remedy]]:
        """The remedies that the entry asks for, by key."""
        return {key: self.offered[key][value] for key, value in (self.model_extra or {}).items()}

"""What a supervisor and its worker say to each other."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from overtune_runner.aliases import Array, Config
from overtune_runner.data.dataset import Sample
from overtune_runner.resampling import Splitter
from overtune_runner.scoring import Scorer
from overtune_runner.splitting import Fold
from overtune_runner.study.plan import Group
from overtune_runner.trial import Outcome, Trial


@dataclass(frozen=True)
class Job:
    """One run, with its rows."""

    sample: Sample
    splitter: Splitter
    group: Group
    scorer: Scorer
    seed: int
    # The content of the files that the group's settings name, by hash.
    files: dict[str, bytes] = field(default_factory=dict)
    # The trials that a killed worker got through. The search is told these again instead of fitting them.
    known: list[tuple[Config, Outcome]] = field(default_factory=list)
    # Another run's trials on the same split, by iteration. An equal configuration is not fitted again.
    shared: dict[int, tuple[Config, Outcome]] = field(default_factory=dict)

    @property
    def folds(self) -> list[Fold]:
        """Those of the first trial."""
        return self.splitter.folds()

    @property
    def validated_rows(self) -> Array:
        """The pool's row behind each kept prediction."""
        return np.concatenate([fold.val for fold in self.folds])


@dataclass(frozen=True)
class Fitting:
    """The limits start to count."""

    config: Config


@dataclass(frozen=True)
class Validated:
    """The limits count afresh for the test rows, so that those cannot affect the search."""

    outcome: Outcome


@dataclass(frozen=True)
class Evaluated:
    outcome: Outcome


@dataclass(frozen=True)
class Finished:
    trials: list[Trial]
    stop_reason: str
    constant_loss: float
    # Includes what the reused trials cost when they were fitted.
    cpu_seconds: float
    reused_iterations: list[int]
    # A space that a plug-in shaped, so that it can be read without running the plug-in.
    space: dict[str, Any] | None = None


@dataclass(frozen=True)
class Crashed:
    traceback: str


Report = Fitting | Validated | Evaluated | Finished | Crashed

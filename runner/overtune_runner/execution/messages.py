"""The messages between a supervisor and its worker."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from overtune_runner.core.dataset import Sample
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.splitting import Fold
from overtune_runner.core.trial import Outcome, Trial
from overtune_runner.core.types import Array, Config
from overtune_runner.resampling.splitter import Splitter
from overtune_runner.study.plan import Group

if TYPE_CHECKING:
    from overtune_runner.space.plugins import Benchmark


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
    # Another run's trials on the same split, by iteration. An equal proposal is not fitted again.
    shared: dict[int, Trial] = field(default_factory=dict)
    # Other runs validate on prefixes of this run's validation rows, of these sizes, and will reuse its trials.
    smaller_val_sizes: list[int] = field(default_factory=list)

    @property
    def folds(self) -> list[Fold]:
        """The folds of the run's first trial."""
        return self.splitter.folds()

    @property
    def validated_rows(self) -> Array:
        """The pool's row behind each kept prediction."""
        return np.concatenate([fold.val for fold in self.folds])

    @cached_property
    def benchmark(self) -> Benchmark | None:
        """The benchmark, if it replaces the dataset. It is built once per run, as it may load a large model."""
        from overtune_runner.space.plugins import Benchmark, load

        dataset = self.group.dataset
        if dataset.yahpo:
            from overtune_runner.space.lcbench import lcbench

            return lcbench(
                dataset.instance or "", self.scorer.metric, *(self.files[f.sha256] for f in dataset.surrogate)
            )
        return load(dataset.problem, self.files, Benchmark, dataset.options) if dataset.problem else None


@dataclass(frozen=True)
class Fitting:
    """A trial has started, so the time and memory limits begin to apply."""

    config: Config


@dataclass(frozen=True)
class Validated:
    """A trial has been validated. The limits restart for the test rows, so those cannot affect the search."""

    outcome: Outcome


@dataclass(frozen=True)
class Evaluated:
    outcome: Outcome


@dataclass(frozen=True)
class Finished:
    trials: list[Trial]
    stop_reason: str
    constant_loss: float
    # This includes what the reused trials cost when they were fitted.
    cpu_seconds: float
    reused_iterations: list[int]
    # A space that a plug-in or an extra shaped, so that it can be read without either.
    space: dict[str, Any] | None = None
    # Whether the clock ended the search or its initial design, so that a rerun may differ.
    ran_out_of_time: bool = False
    # For each of the job's smaller validation sizes, the trials that were proposed without feedback, by iteration.
    outcomes_by_val_size: dict[int, dict[int, Outcome]] = field(default_factory=dict)
    # The versions of the optional libraries that the run used.
    extra_versions: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Crashed:
    # The cause is one line, and the details are a traceback or the worker's last output.
    cause: str
    details: str


Report = Fitting | Validated | Evaluated | Finished | Crashed

"""The interface between the search loop and an optimizer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from ConfigSpace import Configuration, ConfigurationSpace

from overtune_runner.core.ids import derive_seed
from overtune_runner.core.types import Config
from overtune_runner.study.optimizer_spec import OPTIMIZERS, AcquisitionSpec

# An initial design takes at most this share of the budget, unless the study gives its size.
DESIGN_SHARE = 0.25
# After this many repeated proposals in a row, nothing new is to be expected.
MAX_REPEATS = 300


@dataclass(frozen=True)
class Problem:
    """All that an optimizer knows. It holds no data."""

    space: ConfigurationSpace
    iterations: int
    seed: int
    # The size of an ordinary loss, for optimizers with absolute tolerances.
    loss_scale: float
    scratch: Path
    # Each component choice's expected MOE, as "step=Component", where the search is to allow for it.
    risks: dict[str, float] | None = None
    # The optimizer's entry in the study.
    spec: Any = field(default_factory=lambda: AcquisitionSpec(name="bo"))
    # Configurations to try first.
    warm_start: list[Config] = field(default_factory=list)
    # Whether the initial design has used up its share of a budget in seconds.
    design_is_overdue: Callable[[], bool] = lambda: False

    def design_size(self, usual: int) -> int:
        """The study's `initial_trials`, or else the optimizer's usual size within a quarter of the budget."""
        return self.spec.initial_trials or max(1, min(usual, int(DESIGN_SHARE * self.iterations)))

    def stream(self, name: str) -> np.random.RandomState:
        """Return the random stream of that name, which no other use of the seed shares."""
        return np.random.RandomState(derive_seed(self.seed, name))


@dataclass(frozen=True)
class Proposal:
    config: Config
    origin: str = "model"
    # The share of the training rows to fit on.
    fidelity: float = 1.0
    acquisition: float | None = None

    def __post_init__(self) -> None:
        if not 0 < self.fidelity <= 1:
            raise ValueError(f"A fidelity must be above 0 and at most 1, got {self.fidelity}.")
        plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in self.config.items()}
        object.__setattr__(self, "config", plain)

    @property
    def key(self) -> str:
        """Equal for equal configurations."""
        return repr(sorted(self.config.items()))

    @classmethod
    def of(cls, configuration: Configuration, origin: str = "model", fidelity: float = 1.0) -> "Proposal":
        return cls(dict(configuration), origin, fidelity)


class Optimizer(ABC):
    """The same problem and the same answers must give the same proposals: resuming relies on it."""

    # If this is True, a repeated proposal is answered from memory and does not count as a trial.
    may_repeat = False

    def __init__(self, problem: Problem) -> None:
        self.problem, self.options = problem, problem.spec

    @abstractmethod
    def ask(self) -> Proposal | None:
        """The next configuration, or None once the space is exhausted."""

    @abstractmethod
    def tell(self, loss: float) -> None:
        """The answer to the last proposal."""

    def tell_all(self, losses: list[float]) -> None:
        """The same with the further objectives after the loss, which most optimizers ignore."""
        self.tell(losses[0])


class WithoutRepeats(Optimizer):
    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer
        self._answers: dict[tuple[str, float], list[float]] = {}

    def ask(self) -> Proposal | None:
        for _ in range(MAX_REPEATS):
            if (proposal := self._optimizer.ask()) is None:
                break
            self._asked = proposal.key, proposal.fidelity
            if self._asked not in self._answers:
                return proposal
            self._optimizer.tell_all(self._answers[self._asked])
        return None

    def tell(self, loss: float) -> None:
        self.tell_all([loss])

    def tell_all(self, losses: list[float]) -> None:
        self._answers[self._asked] = losses
        self._optimizer.tell_all(losses)


def distinct(proposals: Iterable[Proposal]) -> Iterator[Proposal]:
    """Yield proposals without repeated configurations, and stop once only repeats arrive."""
    seen, repeats = set(), 0
    for proposal in proposals:
        if proposal.key not in seen:
            seen.add(proposal.key)
            repeats = 0
            yield proposal
        elif (repeats := repeats + 1) == MAX_REPEATS:
            return


def optimizer_class(name: str) -> type[Optimizer]:
    found: type[Optimizer] = resolve_name(f"{__package__}.{OPTIMIZERS[name].implementation}")
    return found


def start(kind: type[Optimizer], problem: Problem) -> Optimizer:
    return WithoutRepeats(kind(problem)) if kind.may_repeat else kind(problem)

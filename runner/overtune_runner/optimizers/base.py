"""What the loop asks of an optimizer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from ConfigSpace import Configuration, ConfigurationSpace

from overtune_runner.aliases import Config
from overtune_runner.optimizers import OPTIMIZERS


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


@dataclass(frozen=True)
class Proposal:
    config: Config
    origin: str

    @classmethod
    def of(cls, configuration: Configuration, origin: str) -> "Proposal":
        values = dict(configuration)
        return cls({k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}, origin)


class Optimizer(ABC):
    """The same problem and the same answers must give the same proposals: resuming relies on it."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def ask(self) -> Proposal | None:
        """The next configuration, or None once the space is exhausted."""

    @abstractmethod
    def tell(self, loss: float) -> None:
        """The answer to the last proposal."""


def optimizer_class(name: str) -> type[Optimizer]:
    found: type[Optimizer] = resolve_name(f"{__package__}.{OPTIMIZERS[name].implementation}")
    return found

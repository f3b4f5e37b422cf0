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
    """Everything that an optimizer is told about its run. It holds no data.

    overtune builds one for each run, and passes it to the constructor of the `Optimizer`.

    Attributes
    ----------
    space : ConfigurationSpace
        The search space.
    iterations : int
        The number of trials that the budget allows.
    seed : int
        The seed from which all of the optimizer's randomness must come.
    loss_scale : float
        The size of an ordinary loss, for optimizers with absolute tolerances.
    scratch : Path
        A temporary folder that the optimizer may write to.
    risks : dict of str to float, optional
        Each component choice's expected meta-overfitting error (MOE), keyed as "step=Component". It is filled only
        if the study asks the search to allow for it.
    spec : OptimizerSpec
        The optimizer's entry in the study file. A plug-in's own options are in ``spec.options``.
    warm_start : list of dict
        Configurations to try first.
    design_is_overdue : callable
        Returns whether the initial design has used up its share of a budget in seconds.

    Examples
    --------
    >>> from pathlib import Path
    >>> from ConfigSpace import ConfigurationSpace
    >>> from overtune import Problem
    >>> problem = Problem(ConfigurationSpace({"x": (0.0, 1.0)}), 20, seed=0, loss_scale=1.0, scratch=Path("."))
    >>> problem.design_size(10)
    5
    """

    space: ConfigurationSpace
    iterations: int
    seed: int
    loss_scale: float
    scratch: Path
    risks: dict[str, float] | None = None
    spec: Any = field(default_factory=lambda: AcquisitionSpec(name="bo"))
    warm_start: list[Config] = field(default_factory=list)
    design_is_overdue: Callable[[], bool] = lambda: False

    def design_size(self, usual: int) -> int:
        """Return the number of trials in the initial design, for an optimizer that takes `initial_trials`.

        Parameters
        ----------
        usual : int
            The size that the optimizer would choose under an unlimited budget.

        Returns
        -------
        int
            The study's `initial_trials` if it is set, or else `usual` capped at a quarter of the budget.
        """
        return self.spec.initial_trials or max(1, min(usual, int(DESIGN_SHARE * self.iterations)))

    def stream(self, name: str) -> np.random.RandomState:
        """Return a random generator that is independent of every other use of the seed.

        Parameters
        ----------
        name : str
            The name of the stream. The same name and seed always give the same numbers.

        Returns
        -------
        numpy.random.RandomState
            A newly seeded generator.
        """
        return np.random.RandomState(derive_seed(self.seed, name))


@dataclass(frozen=True)
class Proposal:
    """A configuration that an optimizer asks to have evaluated.

    Parameters
    ----------
    config : dict
        The value of each active parameter. NumPy scalars are converted to Python's own types.
    origin : str, default="model"
        How it was chosen, as recorded in the trace. "model" means that it depends on earlier losses. The built-in
        optimizers also use "initial", "random" and "warm start".
    fidelity : float, default=1.0
        The share of the training rows to fit on, or of the rounds or epochs if the space counts those.
    acquisition : float, optional
        The value of the acquisition function, which the stopping rule `acquisition` reads.

    Raises
    ------
    ValueError
        If `fidelity` is not above 0 and at most 1.

    Examples
    --------
    >>> from overtune import Proposal
    >>> Proposal({"alpha": 0.1}, origin="random", fidelity=0.5)
    Proposal(config={'alpha': 0.1}, origin='random', fidelity=0.5, acquisition=None)
    """

    config: Config
    origin: str = "model"
    fidelity: float = 1.0
    acquisition: float | None = None

    def __post_init__(self) -> None:
        if not 0 < self.fidelity <= 1:
            raise ValueError(f"A fidelity must be above 0 and at most 1, got {self.fidelity}.")
        plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in self.config.items()}
        object.__setattr__(self, "config", plain)

    @property
    def key(self) -> str:
        """A string that is equal for proposals with equal configurations."""
        return repr(sorted(self.config.items()))

    @classmethod
    def of(cls, configuration: Configuration, origin: str = "model", fidelity: float = 1.0) -> Proposal:
        """Build a proposal from a ConfigSpace configuration.

        Parameters
        ----------
        configuration : Configuration
            The configuration, of which only the active parameters are kept.
        origin : str, default="model"
            How it was chosen.
        fidelity : float, default=1.0
            The share of the training rows to fit on, or of the rounds or epochs if the space counts those.

        Returns
        -------
        Proposal
            The proposal, without an acquisition value.
        """
        return cls(dict(configuration), origin, fidelity)


class Optimizer(ABC):
    """The base class of optimizers, with an ask-and-tell interface.

    Implement `ask` and `tell`, and name the subclass in a study as ``optimizers: [{plugin: FILE.py:NAME}]``. The same
    problem and the same losses must give the same proposals, because that is how an interrupted run resumes.

    Parameters
    ----------
    problem : Problem
        The search space, budget and seed of the run.

    Attributes
    ----------
    problem : Problem
        The problem that was passed in.
    options : OptimizerSpec
        The optimizer's entry in the study file, which is ``problem.spec``.
    may_repeat : bool
        If a subclass sets this to True, a repeated proposal is answered from memory and does not count as a trial.

    Examples
    --------
    >>> from pathlib import Path
    >>> from ConfigSpace import ConfigurationSpace
    >>> from overtune import Optimizer, Problem, Proposal
    >>> class RandomSearch(Optimizer):
    ...     def __init__(self, problem):
    ...         super().__init__(problem)
    ...         problem.space.seed(problem.seed)
    ...
    ...     def ask(self):
    ...         return Proposal.of(self.problem.space.sample_configuration(), "random")
    ...
    ...     def tell(self, loss):
    ...         pass
    >>> problem = Problem(ConfigurationSpace({"x": (0.0, 1.0)}), 20, seed=0, loss_scale=1.0, scratch=Path("."))
    >>> list(RandomSearch(problem).ask().config)
    ['x']
    """

    may_repeat = False

    def __init__(self, problem: Problem) -> None:
        self.problem, self.options = problem, problem.spec

    @abstractmethod
    def ask(self) -> Proposal | None:
        """Propose the next configuration.

        Returns
        -------
        Proposal or None
            The configuration to evaluate, or None to end the search because the space is exhausted.
        """

    @abstractmethod
    def tell(self, loss: float) -> None:
        """Receive the loss of the last proposal.

        Parameters
        ----------
        loss : float
            The loss, where lower is better. A failed trial gets the worst loss so far, and at least the loss of a
            constant predictor.
        """

    def tell_all(self, losses: list[float]) -> None:
        """Receive the loss and any further objectives of the last proposal.

        The default passes the loss to `tell` and ignores the rest. Override it in a multi-objective optimizer.

        Parameters
        ----------
        losses : list of float
            The loss, followed by the study's `objectives` in their order. All are to be minimized.
        """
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

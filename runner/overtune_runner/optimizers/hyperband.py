"""SMAC's successive halving and Hyperband, over the share of the training rows."""

from collections.abc import Iterator
from typing import Any, ClassVar

from ConfigSpace import Configuration
from smac import Scenario, intensifier
from smac.main.config_selector import ConfigSelector

from overtune_runner.optimizers.base import Problem, Proposal, WithoutRepeats
from overtune_runner.optimizers.bo import FastSmac
from overtune_runner.optimizers.listed import Listed, after_warm_start
from overtune_runner.optimizers.random_search import random_draws


def least_budget(problem: Problem) -> float:
    # SMAC rounds a logarithm down, which must not lose a rung when the ratio is a whole power of the rate.
    return problem.spec.min_fidelity * (1 - 1e-9)


class SmacHyperband(FastSmac):
    """Hyperband whose new configurations come from a forest on the highest fidelity that has trials."""

    schedule: ClassVar[Any] = intensifier.Hyperband

    def settings(self) -> dict[str, Any]:
        return {"min_budget": least_budget(self.problem), "max_budget": 1.0}

    def components(self, scenario: Scenario) -> dict[str, Any]:
        return super().components(scenario) | {"intensifier": self.schedule(scenario, eta=self.problem.spec.rate)}


class Hyperband(SmacHyperband):
    def __init__(self, problem: Problem) -> None:
        self._untried: list[Proposal] = []
        self._brackets_ended = False
        super().__init__(problem)

    def ask(self) -> Proposal | None:
        if not self._brackets_ended and (proposal := super().ask()):
            self._untried = [other for other in self._untried if other.config != proposal.config]
            return proposal
        # SMAC drops a bracket that a small space cannot fill. Its configurations get the full fidelity.
        self._brackets_ended = True
        return self._untried.pop(0) if self._untried else None

    def tell(self, loss: float) -> None:
        if not self._brackets_ended:
            super().tell(loss)
            self.observe(Proposal.of(self._asked.config, fidelity=self._asked.budget), loss)

    def observe(self, proposal: Proposal, loss: float) -> None:
        """Random draws learn nothing."""

    def components(self, scenario: Scenario) -> dict[str, Any]:
        return super().components(scenario) | {"config_selector": _Given(scenario, self._distinct())}

    def new_configurations(self) -> Iterator[Proposal]:
        return random_draws(self.problem)

    def _distinct(self) -> Iterator[Configuration]:
        # SMAC would wait for ever for a trial of a configuration that it has already finished.
        source = WithoutRepeats(Listed(after_warm_start(self.problem, self.new_configurations())))
        for proposal in iter(source.ask, None):
            source.tell(0)
            self._untried.append(proposal)
            yield Configuration(self.problem.space, proposal.config, origin=proposal.origin)


class Halving(Hyperband):
    schedule = intensifier.SuccessiveHalving


class _Given(ConfigSelector):
    def __init__(self, scenario: Scenario, configurations: Iterator[Configuration]) -> None:
        super().__init__(scenario)
        self._configurations = configurations

    def __iter__(self) -> Iterator[Configuration]:
        return self._configurations

"""What a run searches over: the built-in pipelines with a choice of learners, a booster's space, or a user's own."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from ConfigSpace import ConfigurationSpace

from overtune_runner.core.errors import OvertuneError, unknown_choice
from overtune_runner.core.extras import BOOSTERS
from overtune_runner.core.splitting import Fold
from overtune_runner.core.types import Config, Task
from overtune_runner.core.versions import RESULTS_VERSION, SINGLE_PRECISION_SINCE
from overtune_runner.space.boosting import SPACES
from overtune_runner.space.component import Component
from overtune_runner.space.learners import LEARNERS
from overtune_runner.space.plugins import SearchSpace, load
from overtune_runner.space.search_space import STEPS, learners_for, space_of
from overtune_runner.study.attachments import Plugin


@dataclass(frozen=True)
class Models:
    learners: Mapping[str, Component] = field(default_factory=lambda: LEARNERS)
    own: SearchSpace | None = None
    results_version: int = RESULTS_VERSION

    @classmethod
    def of(
        cls,
        metric: str,
        learners: Sequence[str | Plugin],
        space: Plugin | None,
        files: Mapping[str, bytes],
        results_version: int = RESULTS_VERSION,
    ) -> Models:
        if space:
            return cls(own=load(space, files, SearchSpace))
        if booster := next(filter(BOOSTERS.__contains__, learners), None):
            return cls(own=SPACES[str(booster)]())
        named = {learner for learner in learners if isinstance(learner, str)}
        for name in sorted(named.difference(LEARNERS)):
            raise OvertuneError(unknown_choice("learner", name, [*LEARNERS, *BOOSTERS]))
        chosen = {name: LEARNERS[name] for name in learners_for(metric) if name in named or not learners}
        plugins = (learner for learner in learners if isinstance(learner, Plugin))
        added = {plugin.attribute: load(plugin, files, Component) for plugin in plugins}
        return cls(chosen | added, results_version=results_version)

    @property
    def steps(self) -> Mapping[str, Mapping[str, Component]]:
        return {**STEPS, "learner": self.learners}

    def space(self, task: Task) -> ConfigurationSpace:
        """Return a new copy of the search space, since an optimizer seeds it."""
        if self.own:
            return deepcopy(self.own.space)
        if not any(task in learner.tasks for learner in self.learners.values()):
            raise OvertuneError(f"no learner of the search space suits a {task} task under this metric.")
        return space_of(self.steps, task)

    def fold_at(self, fidelity: float, fold: Fold) -> Fold:
        """Return the rows that a trial gets, which are all of them if its fidelity counts rounds or epochs."""
        return fold if self.own and self.own.fidelity else fold.at_fidelity(fidelity)

    def is_built_in(self, config: Config) -> bool:
        return not self.own and self.learners[config["learner"]] is LEARNERS.get(config["learner"])

    def uses_single_precision(self, config: Config) -> bool:
        """Return whether the trial runs in float32, in which networks train much faster and just as well."""
        return (
            self.is_built_in(config) and config["learner"] == "MLP" and self.results_version >= SINGLE_PRECISION_SINCE
        )

    def takes_shortcuts(self, config: Config) -> bool:
        """Return whether the fast path's assumptions about the learner hold."""
        return self.is_built_in(config) and (config["learner"] != "MLP" or self.uses_single_precision(config))


def space_of_trace(header: dict[str, Any]) -> ConfigurationSpace:
    """Return a stored run's search space, without running any plug-in."""
    if "space" in header:
        return ConfigurationSpace.from_serialized_dict(deepcopy(header["space"]))
    return Models.of(header["metric"], header["settings"].get("learners", []), None, {}).space(header["task"])

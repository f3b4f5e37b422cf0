"""The built-in search space, for driving an optimizer without a study."""

from collections.abc import Collection

from ConfigSpace import ConfigurationSpace

from overtune_runner.core.types import Task
from overtune_runner.space.learners import LEARNERS
from overtune_runner.space.models import Models


def build_space(task: Task, learners: Collection[str] = LEARNERS) -> ConfigurationSpace:
    return Models({name: learner for name, learner in LEARNERS.items() if name in learners}).space(task)

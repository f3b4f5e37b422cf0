"""A stored run's search space, found without running any plug-in."""

from copy import deepcopy
from typing import Any

from ConfigSpace import ConfigurationSpace

from overtune_runner.space.models import Models


def space_of_trace(header: dict[str, Any]) -> ConfigurationSpace:
    if "space" in header:
        return ConfigurationSpace.from_serialized_dict(deepcopy(header["space"]))
    return Models.of(header["metric"], header["settings"].get("learners", []), None, {}).space(header["task"])

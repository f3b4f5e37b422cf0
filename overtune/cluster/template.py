"""The Workflow of argo/full_study.yaml, with a user's parameters filled in."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from kubernetes.utils import parse_quantity
from pydantic import TypeAdapter, ValidationError

from overtune.cluster.kube import Resource
from overtune_runner.core.errors import OvertuneError, unknown_choice

QUANTITY = r"\d+(\.\d+)?"
# What a parameter must look like, and an example. A mistake would otherwise show only once its step is reached.
FORMS = {
    **dict.fromkeys(("repetitions", "analyze_repetitions"), (r"\d+", "10")),
    **dict.fromkeys(("parallelism", "workers"), (r"[1-9]\d*", "2")),
    **dict.fromkeys(("memory", "disk"), (QUANTITY + "[MGT]i?", "4Gi")),
    "cpu": (QUANTITY + "m?", "500m"),
    "analyze": ("all|rules|explanations|none", "all, rules, explanations or none"),
    "pull_policy": ("Always|IfNotPresent|Never", "Always, IfNotPresent or Never"),
}
STRUCTURES = {
    "node_selector": (dict[str, str], '{cloud.google.com/gke-spot: "true"}'),
    "tolerations": (list[dict[str, str | int]], "[{key: spot, operator: Exists}]"),
}


@dataclass(frozen=True)
class PodNeeds:
    requests: dict[str, Decimal]
    node_selector: dict[str, str]
    tolerations: list[dict[str, str]]


def filled_workflow(template: Path | None, namespace: str, values: Mapping[str, object]) -> Resource:
    """Return the workflow with these parameters. A value of None leaves the default."""
    workflow = _read(template)
    workflow["metadata"]["namespace"] = namespace
    for name, value in values.items():
        if value is not None:
            set_parameter(workflow, name, str(value))
    return workflow


def set_parameter(workflow: Resource, name: str, value: str) -> None:
    if (parameter := parameters_of(workflow).get(name)) is None:
        raise OvertuneError(unknown_choice("parameter", name, parameters_of(workflow)))
    if name in FORMS and not re.fullmatch(FORMS[name][0], value):
        raise OvertuneError(f"The parameter {name} takes a value such as {FORMS[name][1]}, got {value!r}.")
    if name in STRUCTURES and not _reads_as(STRUCTURES[name][0], value):
        raise OvertuneError(f"The parameter {name} takes a value such as {STRUCTURES[name][1]}, got {value!r}.")
    parameter.pop("valueFrom", None)
    parameter["value"] = value


def parameters_of(workflow: Resource) -> dict[str, Resource]:
    return {parameter["name"]: parameter for parameter in workflow["spec"]["arguments"]["parameters"]}


def pod_needs(workflow: Resource) -> PodNeeds:
    """Return what each of the workflow's pods asks of a node, with Argo's own container included."""
    values = {name: parameter.get("value", "") for name, parameter in parameters_of(workflow).items()}
    patch = workflow["spec"].get("podSpecPatch", "{}")
    pod = yaml.safe_load(re.sub(r"{{workflow\.parameters\.(\w+)}}", lambda found: values[found[1]], patch))
    requests = [container.get("resources", {}).get("requests", {}) for container in pod.get("containers", [])]
    return PodNeeds(
        {
            kind: sum((parse_quantity(own.get(kind, 0)) for own in requests), Decimal())
            for kind in set().union(*requests)
        },
        pod.get("nodeSelector", {}),
        pod.get("tolerations", []),
    )


def _read(template: Path | None) -> Resource:
    source = template or files("overtune.cluster").joinpath("full_study.yaml")
    with suppress(yaml.YAMLError, KeyError, TypeError):
        workflow: Resource = yaml.safe_load(source.read_bytes())
        if {"study", "store"} <= parameters_of(workflow).keys():
            return workflow
    raise OvertuneError(f"{source} is not a Workflow with the parameters of argo/full_study.yaml.")


def _reads_as(kind: Any, text: str) -> bool:
    """Read a value as it will be read in the pod's patch, where it follows a key on one line."""
    try:
        TypeAdapter(kind).validate_python(yaml.safe_load(f"value: {text}")["value"])
    except yaml.YAMLError, ValidationError:
        return False
    return True

"""`overtune cluster submit`."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import yaml

from overtune.cluster.bucket import open_bucket
from overtune.cluster.kube import NotFoundError, Resource
from overtune.cluster.workflows import connect
from overtune_runner.core.errors import OvertuneError
from overtune_runner.data.sources import is_local
from overtune_runner.execution.opening import open_study, upload_study
from overtune_runner.execution.staging import stage_dataset, stage_files
from overtune_runner.study.plan import plan_runs


def submit_study(
    argument: str, namespace: str, location: str | None, template: Path | None, overrides: dict[str, object]
) -> Iterator[str]:
    """Upload the study and start its workflow, yielding a message after each step."""
    workflow, workflows = _read_workflow(template), connect(namespace)
    with open_bucket(namespace, location) as store:
        study = open_study(argument, store, None, staging=True)
        plan_runs(study)
        stage_files(store, study)
        # Only local data is uploaded, since the cluster can download the other datasets itself.
        for dataset in filter(is_local, study.datasets.values()):
            yield f"Uploaded {stage_dataset(store, study, dataset).name}."
        parameters = {**overrides, "study": upload_study(store, study), "store": store.location}
    try:
        name = workflows.create(_filled(workflow, namespace, parameters))["metadata"]["name"]
    except NotFoundError as error:
        raise OvertuneError(f"{error} `overtune cluster check` says what is missing.") from None
    yield (f"Submitted {study.name} as {name}. Follow it with: overtune cluster status {name} -n {namespace}")


def _read_workflow(template: Path | None) -> Resource:
    source = template or files("overtune.cluster").joinpath("full_study.yaml")
    with suppress(yaml.YAMLError, KeyError, TypeError):
        workflow: Resource = yaml.safe_load(source.read_bytes())
        if {"study", "store"} <= {parameter["name"] for parameter in workflow["spec"]["arguments"]["parameters"]}:
            return workflow
    raise OvertuneError(f"{source} is not a Workflow with the parameters of argo/full_study.yaml.")


def _filled(workflow: Resource, namespace: str, parameters: dict[str, object]) -> Resource:
    workflow["metadata"]["namespace"] = namespace
    for parameter in workflow["spec"]["arguments"]["parameters"]:
        if (value := parameters.get(parameter["name"])) is not None:
            parameter.pop("valueFrom", None)
            parameter["value"] = str(value)
    return workflow

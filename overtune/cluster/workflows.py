"""Create and read Argo workflows, through the Kubernetes API or through Argo Server."""

import json
import os
from collections.abc import Iterator

import argo_workflows
from argo_workflows.api.workflow_service_api import WorkflowServiceApi
from argo_workflows.model.io_argoproj_workflow_v1alpha1_workflow_create_request import (
    IoArgoprojWorkflowV1alpha1WorkflowCreateRequest as CreateRequest,
)
from kubernetes import client

from overtune.cluster.kube import NotFoundError, Resource, api_client, call, core, fetch
from overtune_runner.core.errors import OvertuneError

OURS = "app.kubernetes.io/name=overtune"


class ThroughKubernetes:
    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self._api = client.CustomObjectsApi(api_client())
        self._kind = ("argoproj.io", "v1alpha1", namespace, "workflows")

    def create(self, workflow: Resource) -> Resource:
        return fetch(self._api.create_namespaced_custom_object, *self._kind, workflow, field_validation="Strict")

    def get(self, name: str) -> Resource:
        return fetch(self._api.get_namespaced_custom_object, *self._kind, name)

    def delete(self, name: str) -> None:
        call(self._api.delete_namespaced_custom_object, *self._kind, name)

    def list_ours(self) -> list[Resource]:
        return list(fetch(self._api.list_namespaced_custom_object, *self._kind, label_selector=OURS)["items"])

    def log_lines(self, name: str, tail: int) -> Iterator[tuple[str, str]]:
        selector = f"workflows.argoproj.io/workflow={name}"
        for pod in fetch(core().list_namespaced_pod, self._namespace, label_selector=selector)["items"]:
            pod_name = pod["metadata"]["name"]
            try:
                log = call(core().read_namespaced_pod_log, pod_name, self._namespace, container="main", tail_lines=tail)
            except NotFoundError:  # The pod has just succeeded and been removed.
                continue
            except OvertuneError as error:  # The pod has not started, or its node is gone.
                log = str(error).encode()
            yield from ((pod_name, line) for line in log.decode(errors="replace").splitlines())


class ThroughArgoServer:
    """A client for Argo Server, configured by the same environment variables as the `argo` command."""

    def __init__(self, namespace: str) -> None:
        address = os.environ["ARGO_SERVER"]
        scheme = "http" if os.environ.get("ARGO_SECURE", "").lower() == "false" else "https"
        address = address if "://" in address else f"{scheme}://{address}"
        host = f"{address}/{os.environ.get('ARGO_BASE_HREF', '').strip('/')}"
        settings = argo_workflows.Configuration(host=host.rstrip("/"))
        settings.verify_ssl = os.environ.get("ARGO_INSECURE_SKIP_VERIFY", "").lower() != "true"
        settings.retries = 1
        connection = argo_workflows.ApiClient(settings)
        if token := os.environ.get("ARGO_TOKEN", "").strip():
            connection.set_default_header("Authorization", token)
        self._api, self._namespace = WorkflowServiceApi(connection), namespace

    def create(self, workflow: Resource) -> Resource:
        # The client's models lag behind Argo's fields, so the workflow goes as plain data.
        body = CreateRequest(workflow=workflow, _check_type=False)
        return fetch(self._api.create_workflow, self._namespace, body)

    def get(self, name: str) -> Resource:
        return fetch(self._api.get_workflow, self._namespace, name)

    def delete(self, name: str) -> None:
        call(self._api.delete_workflow, self._namespace, name)

    def list_ours(self) -> list[Resource]:
        return fetch(self._api.list_workflows, self._namespace, list_options_label_selector=OURS).get("items") or []

    def log_lines(self, name: str, tail: int) -> Iterator[tuple[str, str]]:
        stream = call(
            self._api.workflow_logs,
            self._namespace,
            name,
            log_options_container="main",
            log_options_tail_lines=str(tail),
        )
        for entry in map(json.loads, stream.splitlines()):
            if result := entry.get("result"):
                yield result["podName"], result.get("content", "")


Workflows = ThroughKubernetes | ThroughArgoServer


def connect(namespace: str) -> Workflows:
    return ThroughArgoServer(namespace) if os.environ.get("ARGO_SERVER") else ThroughKubernetes(namespace)

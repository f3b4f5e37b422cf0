"""Runs one short workflow whose pod is like the study's, to see how far it gets."""

import time
from copy import deepcopy
from dataclasses import dataclass
from typing import Literal

from overtune.cluster.inside import NO_DATA
from overtune.cluster.kube import Resource
from overtune.cluster.workflows import Workflows

CONTROLLER_SECONDS = 15
# Kubernetes would keep trying in these states for ever.
HOPELESS = ("ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError")


@dataclass(frozen=True)
class Ending:
    stage: Literal["no controller", "no node", "no pod", "no data", "done"]
    message: str = ""


def run_trial_pod(workflows: Workflows, workflow: Resource, arguments: list[str], seconds: float) -> Ending:
    name = workflows.create(_trial_of(workflow, arguments, seconds))["metadata"]["name"]
    started = time.monotonic()
    try:
        while True:
            status, waited = workflows.get(name).get("status") or {}, time.monotonic() - started
            node = (status.get("nodes") or {}).get(name, {})
            phase, message = status.get("phase"), node.get("message") or status.get("message") or ""
            if phase == "Succeeded":
                return Ending("done")
            if not phase and waited > CONTROLLER_SECONDS:
                return Ending("no controller")
            if NO_DATA in message:
                return Ending("no data", message.partition(NO_DATA)[2].strip())
            if phase in ("Failed", "Error") or message.startswith(HOPELESS) or (phase and waited > seconds):
                stage: Literal["no node", "no pod"] = "no node" if message.startswith("Unschedulable") else "no pod"
                return Ending(stage, message or f"it has not ended after {seconds:.0f} s.")
            time.sleep(1)
    finally:
        workflows.delete(name)


def _trial_of(workflow: Resource, arguments: list[str], seconds: float) -> Resource:
    trial = deepcopy(workflow)
    # The label keeps `status` and `logs` from taking this for the latest study.
    trial["metadata"] |= {"generateName": "overtune-check-", "labels": {"app.kubernetes.io/name": "overtune-check"}}
    container = next(one["container"] for one in trial["spec"]["templates"] if "container" in one)
    template = {"name": "check", "container": container | {"args": ["cluster", "check-inside", *arguments]}}
    # If this command is killed, Argo itself ends the workflow and removes it.
    leftovers = {"activeDeadlineSeconds": int(seconds) + 60, "ttlStrategy": {"secondsAfterCompletion": 60}}
    trial["spec"] |= {"entrypoint": "check", "templates": [template], **leftovers}
    return trial

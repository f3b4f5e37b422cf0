"""`overtune cluster status` and `overtune cluster logs`."""

import base64
import gzip
import json
from collections import Counter
from collections.abc import Iterator

from overtune.cluster.kube import Resource
from overtune.cluster.workflows import Workflows, connect
from overtune_runner.core.errors import OvertuneError

MAX_SHARDS_NAMED = 20
STEPS = ("stage", "plan", "shard", "analyze", "build", "publish")


def workflow_status(namespace: str, name: str | None) -> tuple[str, list[tuple[str, str, int]], list[str]]:
    """Return a heading, a row for each step with its state and retries, and a sentence for each problem."""
    workflow = _find(connect(namespace), namespace, name)
    status = workflow.get("status") or {}
    heading = f"{workflow['metadata']['name']}: {status.get('phase') or 'Not started. Is the Argo controller running?'}"
    nodes = _nodes(status)
    if not nodes:
        return heading, [], [status.get("message", "")]
    steps = [node for node in nodes.values() if node["type"] == "Retry"]
    shards = [step for step in steps if step["templateName"] == "shard"]
    rows, problems = [], []
    for template in STEPS:
        if own := [step for step in steps if step["templateName"] == template]:
            phases = Counter(step["phase"].lower() for step in own)
            if template == "shard" and (waiting := int(_shard(shards[0]).partition("/")[2]) - len(shards)):
                phases["waiting"] = waiting
            retries = sum(len(_attempts(step, nodes)[1:]) for step in own)
            rows.append((template, ", ".join(f"{n} {phase}" for phase, n in phases.items()), retries))
    for step in [step for step in steps if step["phase"] in ("Failed", "Error")][:MAX_SHARDS_NAMED]:
        attempts = _attempts(step, nodes)
        title = f"shard {_shard(step)}" if step in shards else step["templateName"]
        problems.append(f"Failed: {title}: {(attempts[-1] if attempts else step).get('message', '')}")
    retried = (_attempts(step, nodes) for step in steps if step["phase"] == "Running")
    failures = ([one for one in attempts if one["phase"] in ("Failed", "Error")] for attempts in retried)
    causes = {f"Trying again after: {failed[-1].get('message', '')}" for failed in failures if failed}
    pending = {f"Waiting: {n['message']}" for n in nodes.values() if n["phase"] == "Pending" and n.get("message")}
    if status.get("phase") == "Succeeded":
        problems.append("`overtune cluster logs` prints the findings, and `overtune cluster download` gets the report.")
    return heading, rows, [*problems, *sorted(causes)[:MAX_SHARDS_NAMED], *pending]


def log_lines(namespace: str, name: str | None, tail: int) -> Iterator[str]:
    workflows, previous = connect(namespace), None
    lines = workflows.log_lines(_find(workflows, namespace, name)["metadata"]["name"], tail)
    for pod, line in sorted(lines, key=lambda entry: entry[0]):
        yield (line if pod == previous else f"== {pod}\n{line}")
        previous = pod
    if previous is None:
        yield ("No pod has a log: none has started, or they were removed as they succeeded.")


def _find(workflows: Workflows, namespace: str, name: str | None) -> Resource:
    if not name:
        if not (ours := workflows.list_ours()):
            raise OvertuneError(
                f"The namespace {namespace} has no workflow. `overtune cluster submit STUDY` starts one."
            )
        name = max(ours, key=lambda workflow: workflow["metadata"]["creationTimestamp"])["metadata"]["name"]
    return workflows.get(name)


def _nodes(status: Resource) -> dict[str, Resource]:
    # Argo compresses the nodes of a large workflow.
    if packed := status.get("compressedNodes"):
        return dict(json.loads(gzip.decompress(base64.b64decode(packed))))
    return dict(status.get("nodes") or {})


def _attempts(step: Resource, nodes: dict[str, Resource]) -> list[Resource]:
    return [nodes[child] for child in step.get("children", []) if nodes.get(child, {}).get("type") == "Pod"]


def _shard(step: Resource) -> str:
    return str(step["inputs"]["parameters"][0]["value"])

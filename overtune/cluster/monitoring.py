"""`overtune cluster status` and `overtune cluster logs`."""

import base64
import gzip
import json
from collections import Counter

from overtune.cluster.kube import Resource
from overtune.cluster.workflows import Workflows, connect
from overtune.commands.terminal import print_table, say
from overtune_runner.errors import OvertuneError

MOST_SHARDS_NAMED = 20


def show_status(namespace: str, name: str | None) -> None:
    workflow = _find(connect(namespace), name)
    status = workflow.get("status") or {}
    say(f"{workflow['metadata']['name']}: {status.get('phase') or 'Not started. Is the Argo controller running?'}")
    nodes = _nodes(status)
    if not nodes:
        say(status.get("message", ""))
        return
    steps = [node for node in nodes.values() if node["type"] == "Retry"]
    shards = [step for step in steps if step["templateName"] == "shard"]
    rows = []
    for template in ("stage", "plan", "shard", "build", "report"):
        if own := [step for step in steps if step["templateName"] == template]:
            phases = Counter(step["phase"].lower() for step in own)
            if template == "shard" and (waiting := int(_shard(shards[0]).partition("/")[2]) - len(shards)):
                phases["waiting"] = waiting
            retries = sum(len(_attempts(step, nodes)[1:]) for step in own)
            rows.append((template, ", ".join(f"{n} {phase}" for phase, n in phases.items()), retries))
    print_table(["Step", "State", "Retries"], rows, right=[2])
    for step in [step for step in steps if step["phase"] in ("Failed", "Error")][:MOST_SHARDS_NAMED]:
        attempts = _attempts(step, nodes)
        title = f"shard {_shard(step)}" if step in shards else step["templateName"]
        say(f"Failed: {title}: {(attempts[-1] if attempts else step).get('message', '')}")
    for message in {n["message"] for n in nodes.values() if n["phase"] == "Pending" and n.get("message")}:
        say(f"Waiting: {message}")


def show_logs(namespace: str, name: str | None, tail: int) -> None:
    workflows, previous = connect(namespace), None
    lines = workflows.log_lines(_find(workflows, name)["metadata"]["name"], tail)
    for pod, line in sorted(lines, key=lambda entry: entry[0]):
        say(line if pod == previous else f"== {pod}\n{line}")
        previous = pod
    if previous is None:
        say("No pod has a log. Pods are removed as they succeed.")


def _find(workflows: Workflows, name: str | None) -> Resource:
    if not name:
        if not (ours := workflows.list_ours()):
            raise OvertuneError("There is no workflow yet. `overtune cluster submit STUDY` starts one.")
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

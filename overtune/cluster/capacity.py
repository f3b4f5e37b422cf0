"""Whether a cluster's nodes and volumes can take what overtune asks for."""

from collections.abc import Callable
from decimal import Decimal

from kubernetes.utils import parse_quantity

from overtune.cluster.kube import Resource
from overtune.cluster.template import PodNeeds

DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
PARAMETERS = {"cpu": "cpu", "memory": "memory", "ephemeral-storage": "disk"}


def why_no_node_fits(nodes: list[Resource], needs: PodNeeds) -> str | None:
    """Return what the nearest node lacks, or None if a node could take the pod when it is otherwise empty."""
    if not nodes:
        return "the cluster has no node."
    name, faults = min(((node["metadata"]["name"], _faults(node, needs)) for node in nodes), key=lambda f: len(f[1]))
    return f"no node fits. The nearest is {name}, which {' and '.join(faults)}." if faults else None


def why_no_volume(claims: list[Resource], classes: Callable[[], list[Resource]]) -> str | None:
    """Return why a claim has no volume, or None if each has one."""
    for claim in claims:
        if claim["status"]["phase"] != "Bound":
            name, wanted = claim["metadata"]["name"], claim["spec"].get("storageClassName")
            found = [one["metadata"] for one in classes()]
            if not wanted and not any(one.get("annotations", {}).get(DEFAULT_CLASS) == "true" for one in found):
                return f"the claim {name} has no volume, and the cluster has no default storage class."
            return f"the claim {name} has no volume yet, and `kubectl describe pvc` says why."
    return None


def _faults(node: Resource, needs: PodNeeds) -> list[str]:
    labels, spec, has = node["metadata"].get("labels", {}), node.get("spec", {}), node["status"]["allocatable"]
    return [
        *(["is cordoned"] if spec.get("unschedulable") else []),
        *(f"lacks the label {k}={v}" for k, v in needs.node_selector.items() if labels.get(k) != v),
        *(
            f"has the taint {taint['key']}"
            for taint in spec.get("taints", [])
            if taint["effect"] != "PreferNoSchedule" and not any(_tolerates(one, taint) for one in needs.tolerations)
        ),
        *(
            f"has {_amount(kind, offered)} of {PARAMETERS.get(kind, kind)} for a pod that needs {_amount(kind, asked)}"
            for kind, asked in sorted(needs.requests.items())
            if (offered := parse_quantity(has.get(kind, 0))) < asked
        ),
    ]


def _tolerates(toleration: dict[str, str], taint: dict[str, str]) -> bool:
    takes_any_value = toleration.get("operator") == "Exists"
    return (
        (toleration.get("effect") or taint["effect"]) == taint["effect"]
        and (toleration.get("key") == taint["key"] or (takes_any_value and not toleration.get("key")))
        and (takes_any_value or toleration.get("value", "") == taint.get("value", ""))
    )


def _amount(kind: str, quantity: Decimal) -> str:
    return f"{quantity * 1000:.0f}m" if kind == "cpu" else f"{quantity / 2**30:.1f}Gi"

"""`overtune cluster check`."""

import os
from collections.abc import Callable
from functools import partial

from kubernetes import client

from overtune.cluster.bucket import SECRET, cluster_credentials, cluster_settings, open_bucket
from overtune.cluster.kube import NoClusterError, NotFoundError, api_client, core, fetch
from overtune.cluster.workflows import connect
from overtune_runner.core.errors import OvertuneError

ACCOUNT = "overtune-workflow"
APPLY = "Run k8s/configure.sh, then `kubectl apply -k k8s/overlays/NAME`."
INSTALL_ARGO = "Install Argo Workflows: https://argo-workflows.readthedocs.io/en/latest/installation/"


def check_cluster(namespace: str, location: str | None, on_line: Callable[[str], None]) -> bool:
    checks: list[tuple[str, Callable[[], object], str]] = [
        ("Argo", lambda: connect(namespace).list_ours(), INSTALL_ARGO),
        ("Your permissions", partial(_may_submit, namespace), "Ask to be bound to the Role overtune-user."),
        ("Settings", partial(cluster_settings, namespace), APPLY),
        ("The pods' permissions", partial(_pods_may_report, namespace), APPLY),
        ("Credentials", partial(_pods_have_credentials, namespace), APPLY),
        (
            "Bucket",
            partial(_bucket_is_writable, namespace, location),
            "Create it, and grant the policy in docs/cluster.md.",
        ),
    ]
    if not os.environ.get("ARGO_SERVER"):
        fetch(client.VersionApi(api_client()).get_code)
    passed = True
    for title, check, remedy in checks:
        try:
            check()
            on_line(f"ok       {title}")
        except NoClusterError:
            on_line(f"unknown  {title}: this check needs a kubeconfig.")
        except OvertuneError as error:
            passed = False
            refused = title == "Argo" and not isinstance(error, NotFoundError)
            on_line(f"MISSING  {title}: {error}" + ("" if refused else f"\n         {remedy}"))
    return passed


def _may_submit(namespace: str) -> None:
    api = client.AuthorizationV1Api(api_client())
    question = {"namespace": namespace, "group": "argoproj.io", "resource": "workflows", "verb": "create"}
    if not fetch(api.create_self_subject_access_review, {"spec": {"resourceAttributes": question}})["status"][
        "allowed"
    ]:
        raise OvertuneError(f"you may not create workflows in {namespace}.")


def _pods_may_report(namespace: str) -> None:
    fetch(core().read_namespaced_service_account, ACCOUNT, namespace)
    api = client.AuthorizationV1Api(api_client())
    for verb in ("create", "patch"):
        question = {"namespace": namespace, "group": "argoproj.io", "resource": "workflowtaskresults", "verb": verb}
        spec = {"user": f"system:serviceaccount:{namespace}:{ACCOUNT}", "resourceAttributes": question}
        review = {"metadata": {"namespace": namespace}, "spec": spec}
        if not fetch(api.create_namespaced_local_subject_access_review, namespace, review)["status"]["allowed"]:
            raise OvertuneError(f"{ACCOUNT} may not {verb} workflowtaskresults.")


def _pods_have_credentials(namespace: str) -> None:
    account = fetch(core().read_namespaced_service_account, ACCOUNT, namespace)
    if "eks.amazonaws.com/role-arn" in account["metadata"].get("annotations", {}):
        return
    if lacking := {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} - cluster_credentials(namespace).keys():
        raise OvertuneError(f"the secret {SECRET} lacks {' and '.join(sorted(lacking))}.")


def _bucket_is_writable(namespace: str, location: str | None) -> None:
    with open_bucket(namespace, location) as store:
        store.write("submitted/check", b"")
        store.versions("submitted")

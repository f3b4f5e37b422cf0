"""`overtune cluster check`."""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from kubernetes import client

from overtune.cluster.bucket import SECRET, cluster_credentials, cluster_settings, open_bucket
from overtune.cluster.capacity import why_no_node_fits, why_no_volume
from overtune.cluster.kube import ForbiddenError, NoClusterError, NotFoundError, Resource, api_client, core, fetch
from overtune.cluster.template import pod_needs, set_parameter
from overtune.cluster.trial_pod import CONTROLLER_SECONDS, Ending, run_trial_pod
from overtune.cluster.workflows import connect
from overtune_runner.core.errors import OvertuneError
from overtune_runner.data.sources import is_local
from overtune_runner.execution.opening import STORED, open_study, upload_study
from overtune_runner.execution.staging import stage_dataset, stage_files
from overtune_runner.storage.conditional_writes import check_conditional_writes
from overtune_runner.storage.store import Store

ACCOUNT, STORE = "overtune-workflow", "app.kubernetes.io/name=seaweedfs"
APPLY = "Run k8s/configure.sh, then `kubectl apply -k k8s/overlays/NAME`."
INSTALL_ARGO = "Install Argo Workflows: https://argo-workflows.readthedocs.io/en/latest/installation/"
RESIZE = "Add a node that fits, or change the parameters cpu, memory, disk, node_selector or tolerations."


class UnknownError(OvertuneError):
    """A check cannot be made, which is no fault of the cluster."""


@dataclass
class Checks:
    """Checks a cluster for a workflow, and for `study` if that is given, or else for the workflow's own study."""

    workflow: Resource
    study: str | None
    location: str | None
    wait_seconds: float
    on_line: Callable[[str], None]
    passed: bool = True

    def run(self) -> bool:
        namespace = self._namespace
        if not os.environ.get("ARGO_SERVER"):
            fetch(client.VersionApi(api_client()).get_code)
        checks: list[tuple[str, Callable[[], object], str]] = [
            ("Argo", lambda: connect(namespace).list_ours(), INSTALL_ARGO),
            ("Your permissions", partial(_may_submit, namespace), "Ask to be bound to the Role overtune-user."),
            ("Settings", partial(cluster_settings, namespace), APPLY),
            ("The pods' permissions", partial(_pods_may_report, namespace), APPLY),
            ("Credentials", partial(_pods_have_credentials, namespace), APPLY),
            ("Volume", partial(_claims_are_bound, namespace), "Add a default storage class, or use your own bucket."),
            ("Bucket", self._bucket, "docs/cluster.md says what the bucket needs."),
            *[("Your study", self._own_study, "Correct the study or its files.")] * self._has_study_file,
            ("Controller", self._controller, f"Start Argo's controller, and let it watch the namespace {namespace}."),
            ("Nodes", self._nodes, RESIZE),
            (
                "A trial pod",
                self._pod,
                "The image must exist, suit the nodes, reach the bucket, and hold any module that a plug-in imports.",
            ),
            ("Data", self._data, "Run `overtune cluster upload STUDY` on a machine that reaches OpenML."),
        ]
        for title, check, remedy in checks:
            self._report(title, check, remedy)
        return self.passed

    def _report(self, title: str, check: Callable[[], object], remedy: str) -> None:
        try:
            check()
            self.on_line(f"ok       {title}")
        except NoClusterError:
            self.on_line(f"unknown  {title}: this check needs a kubeconfig.")
        except UnknownError as error:
            self.on_line(f"unknown  {title}: {error}")
        except OvertuneError as error:
            self.passed = False
            refused = title == "Argo" and not isinstance(error, NotFoundError)
            self.on_line(f"MISSING  {title}: {error}" + ("" if refused else f"\n         {remedy}"))

    @property
    def _namespace(self) -> str:
        return str(self.workflow["metadata"]["namespace"])

    @property
    def _has_study_file(self) -> bool:
        return bool(self.study and not self.study.startswith(STORED))

    def _bucket(self) -> None:
        with open_bucket(self._namespace, self.location) as store:
            store.versions("submitted")
            check_conditional_writes(store)

    def _own_study(self) -> None:
        """Check the study against its local files, as `submit` will, and upload none of its data."""
        with tempfile.TemporaryDirectory() as folder:
            study = open_study(self.study or "", scratch := Store(folder), None)
            stage_files(scratch, study)
            for dataset in (one for one in study.datasets.values() if one.path or one.builtin):
                stage_dataset(scratch, study, dataset)

    @cached_property
    def _trial(self) -> Ending | None:
        """How far a trial pod gets, or None if an earlier fault leaves no point in trying."""
        if not self.passed:
            return None
        given = []
        with open_bucket(self._namespace, self.location) as store:
            set_parameter(self.workflow, "store", store.location)
            if self.study:
                study = open_study(self.study, store, None)
                stage_files(store, study)
                set_parameter(self.workflow, "study", upload_study(store, study))
                given = [f"--given={key}" for key, spec in study.datasets.items() if spec.openml and is_local(spec)]
        self.on_line(f"         Starting a trial pod, and waiting up to {self.wait_seconds:.0f} s for it.")
        arguments = [*given, "{{workflow.parameters.study}}"]
        return run_trial_pod(connect(self._namespace), self.workflow, arguments, self.wait_seconds)

    def _ending(self, *too_early: str) -> Ending:
        if self._trial is None or self._trial.stage in too_early:
            raise UnknownError("this check needs the faults above to be fixed.")
        return self._trial

    def _controller(self) -> None:
        if self._ending().stage == "no controller":
            raise OvertuneError(f"no controller took up a workflow within {CONTROLLER_SECONDS} s.")

    def _nodes(self) -> None:
        # A pod that found a node settles it, as some clusters add nodes on demand.
        if self._trial and self._trial.stage not in ("no controller", "no node"):
            return
        # The scheduler also knows what other pods have taken.
        refusal = self._trial and self._trial.message
        try:
            fault = why_no_node_fits(fetch(core().list_node)["items"], pod_needs(self.workflow)) or refusal
        except ForbiddenError, NoClusterError:
            if not (fault := refusal):
                raise UnknownError("you may not list the nodes.") from None
        if fault:
            raise OvertuneError(fault)

    def _pod(self) -> None:
        if (ending := self._ending("no controller", "no node")).stage == "no pod":
            raise OvertuneError(ending.message)

    def _data(self) -> None:
        if (ending := self._ending("no controller", "no node", "no pod")).stage == "no data":
            raise OvertuneError(ending.message)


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


def _claims_are_bound(namespace: str) -> None:
    def classes() -> list[Resource]:
        return list(fetch(client.StorageV1Api(api_client()).list_storage_class)["items"])

    try:
        claims = fetch(core().list_namespaced_persistent_volume_claim, namespace, label_selector=STORE)["items"]
        fault = why_no_volume(claims, classes)
    except ForbiddenError:
        raise UnknownError("you may not list volume claims and storage classes.") from None
    if fault:
        raise OvertuneError(fault)

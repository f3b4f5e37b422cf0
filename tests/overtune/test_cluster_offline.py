"""What the cluster commands conclude from a cluster's answers, which are made up here."""

import os
import shutil
import subprocess

import openml
import pytest

from overtune.cluster import monitoring, trial_pod
from overtune.cluster.capacity import why_no_node_fits, why_no_volume
from overtune.cluster.template import filled_workflow, pod_needs
from overtune_runner.core.errors import OvertuneError
from overtune_runner.data.readers import openml_source
from overtune_runner.storage.store import Store
from overtune_runner.study.dataset_spec import DatasetSpec
from support import ROOT, in_process, write_study

# What GKE leaves for pods on its e2-medium and e2-standard-2 nodes.
MEDIUM = {"cpu": "940m", "memory": "2872020Ki", "ephemeral-storage": "47060071478"}
STANDARD = MEDIUM | {"cpu": "1930m", "memory": "6170260Ki"}
SPOT = {"key": "spot", "value": "true", "effect": "NoSchedule"}


def fault_of(allocatable, labels=None, taints=(), **parameters):
    node = {
        "metadata": {"name": "n", "labels": labels or {}},
        "spec": {"taints": taints},
        "status": {"allocatable": allocatable},
    }
    return why_no_node_fits([node], pod_needs(filled_workflow(None, "overtune", parameters)))


def test_the_pods_needs_are_compared_with_the_nodes():
    assert fault_of(STANDARD) is None
    assert "has 2.7Gi of memory for a pod that needs 4.1Gi" in fault_of(MEDIUM)
    assert fault_of(MEDIUM, cpu="500m", memory="2Gi") is None
    assert "has 1930m of cpu for a pod that needs 2010m" in fault_of(STANDARD, cpu=2)
    assert "of disk" in fault_of(STANDARD, disk="50Gi")
    assert "lacks the label pool=big" in fault_of(STANDARD, {"pool": "small"}, node_selector="{pool: big}")
    assert fault_of(STANDARD, {"pool": "big"}, node_selector="{pool: big}") is None


@pytest.mark.parametrize(
    ("toleration", "fits"),
    [
        ("{key: spot, operator: Exists}", True),
        ("{operator: Exists}", True),
        ('{key: spot, value: "true", effect: NoSchedule}', True),
        ('{key: spot, value: "false"}', False),
        ("{key: spot, operator: Exists, effect: NoExecute}", False),
        ("{key: other, operator: Exists}", False),
        ("", False),
    ],
)
def test_a_taint_needs_its_toleration(toleration, fits):
    assert (fault_of(STANDARD, taints=[SPOT], tolerations=f"[{toleration}]") is None) == fits


def test_a_claim_without_a_volume_is_explained():
    claim = {"metadata": {"name": "c"}, "spec": {}, "status": {"phase": "Pending"}}
    default = {"metadata": {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}}
    assert "no default storage class" in why_no_volume([claim], lambda: [{"metadata": {}}])
    assert "no volume yet" in why_no_volume([claim], lambda: [default])
    assert why_no_volume([claim | {"status": {"phase": "Bound"}}], list) is None


@pytest.mark.parametrize(
    "given",
    [
        {"memory": "4GB"},
        {"memory": "4"},
        {"workers": 0},
        {"analyze": "yes"},
        {"node_selector": "pool=big"},
        {"node_selector": "pool: big"},
        {"node_selector": "{spot: true}"},
        {"tolerations": "[spot]"},
        {"cpus": 1},
    ],
)
def test_a_parameter_that_would_fail_later_is_refused(given):
    with pytest.raises(OvertuneError, match="parameter"):
        filled_workflow(None, "overtune", given)


class OneWorkflow:
    def __init__(self, status):
        self.workflow, self.deleted = {"metadata": {"name": "w"}, "status": status}, []

    def create(self, workflow):
        return self.workflow

    def get(self, name):
        return self.workflow

    def delete(self, name):
        self.deleted.append(name)


@pytest.mark.parametrize(
    ("phase", "message", "stage"),
    [
        (None, "", "no controller"),
        ("Running", "Unschedulable: 0/1 nodes are available: 1 Insufficient memory.", "no node"),
        ("Running", "ImagePullBackOff: Back-off pulling image", "no pod"),
        ("Failed", "main: Error (exit code 64): exec format error", "no pod"),
        ("Failed", "main: Error (exit code 2): No way to the data: the pods cannot reach OpenML", "no data"),
        ("Succeeded", "", "done"),
    ],
)
def test_a_trial_pod_says_how_far_it_got_and_is_removed(phase, message, stage, monkeypatch):
    monkeypatch.setattr(trial_pod, "CONTROLLER_SECONDS", 0)
    workflows = OneWorkflow({"phase": phase, "nodes": {"w": {"message": message}}})
    ending = trial_pod.run_trial_pod(workflows, filled_workflow(None, "overtune", {}), [], 0)
    assert (ending.stage, workflows.deleted) == (stage, ["w"])
    assert message.endswith(ending.message)


def test_a_failure_leaves_its_cause_and_status_shows_it_while_the_step_is_retried(tmp_path, monkeypatch):
    monkeypatch.setenv("OVERTUNE_CAUSE_FILE", str(file := tmp_path / "cause"))
    in_process("status", ROOT / "studies/quickstart.yaml", "--check", code=3, cwd=tmp_path)
    assert file.read_text().startswith("Runs without a result: 45. Missing: breast_cancer")
    in_process("stage", "absent.yaml", code=2, cwd=tmp_path)
    cause = file.read_text()
    assert "absent.yaml" in cause
    nodes = {
        "step": {"type": "Retry", "templateName": "stage", "phase": "Running", "children": ["pod"]},
        "pod": {"type": "Pod", "phase": "Failed", "message": f"main: Error (exit code 75): {cause}"},
    }
    monkeypatch.setattr(monitoring, "connect", lambda namespace: OneWorkflow({"phase": "Running", "nodes": nodes}))
    assert cause in in_process("cluster", "status", "w", cwd=tmp_path)


def test_the_trial_pod_asks_openml_only_for_what_it_cannot_get_otherwise(tmp_path, monkeypatch, free_port):
    monkeypatch.setattr(openml.config, "server", f"http://127.0.0.1:{free_port()}/api/v1/xml")
    monkeypatch.setattr(openml.config, "connection_n_retries", 1)
    monkeypatch.setattr(openml_source, "PAUSES", ())
    study = write_study(tmp_path, datasets=[31, 54, {"builtin": "iris"}])
    check = ["cluster", "check-inside", study, "--store", "store"]
    assert "cannot reach OpenML, and the bucket lacks 2 of the 3" in in_process(*check, code=2, cwd=tmp_path)
    Store(tmp_path / "store").write(f"datasets/{DatasetSpec(openml=31).key}.parquet", b"")
    assert "lacks 1 of the 3" in in_process(*check, code=2, cwd=tmp_path)
    in_process(*check, f"--given={DatasetSpec(openml=54).key}", cwd=tmp_path)


def test_the_trial_pod_loads_the_studys_plug_ins(tmp_path):
    (tmp_path / "mine.py").write_text("import a_module_that_the_image_lacks\nSVM = None\n")
    study = write_study(tmp_path, datasets=[{"builtin": "iris"}], learners=["mine.py:SVM"])
    assert "No module named" in in_process("cluster", "check-inside", study, "--store", "store", code=2, cwd=tmp_path)


def test_configure_has_a_reused_tag_pulled_again_and_refuses_a_key_that_expires(tmp_path):
    k8s = shutil.copytree(ROOT / "k8s", tmp_path / "k8s", ignore=shutil.ignore_patterns("*.env"))

    def settings(image):
        subprocess.run([k8s / "configure.sh", "seaweedfs", image], check=True, capture_output=True)
        return dict(line.split("=") for line in (k8s / "overlays/seaweedfs/settings.env").read_text().split())

    first, again = settings("example.org/overtune:1"), settings("example.org/overtune:1")
    assert first["IMAGE_PULL_POLICY"] == "Always" and first["CONFIGURATION_ID"] != again["CONFIGURATION_ID"]
    for image in ("example.org/overtune@sha256:00", "overtune:dev", "localhost/overtune"):
        assert settings(image)["IMAGE_PULL_POLICY"] == "IfNotPresent"
    temporary = dict.fromkeys(("AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"), "x")
    command = [k8s / "configure.sh", "s3-secret", "image", "s3://b/p"]
    assert b"would expire" in subprocess.run(command, env=os.environ | temporary, capture_output=True).stderr
    assert not (k8s / "overlays/s3-secret/secret.env").exists()

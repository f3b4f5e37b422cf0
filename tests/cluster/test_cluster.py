import json
import os
import re
import subprocess
from itertools import count

import certifi
import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal

from browser import open_browser, serving, settled
from overtune.cluster.bucket import cluster_credentials, cluster_settings, open_bucket
from overtune_runner.data.staging import is_staged
from overtune_runner.space.learners import LEARNERS
from overtune_runner.storage.store import Store
from overtune_runner.study.dataset_spec import DatasetSpec
from overtune_warehouse.reading import Warehouse
from support import ROOT, SHARED, messy_frame, needs_shared, overtune, wait_until, write_study

pytestmark = pytest.mark.cluster
WORKFLOW = ROOT / "argo/full_study.yaml"
POD_NUMBERS = count()


class Steps:
    """Runs a stored Workflow's own containers as pods, as Argo's controller would."""

    def __init__(self, kubectl, name):
        self.kubectl, self.name = kubectl, name
        self.spec = json.loads(kubectl("get", "workflow", name, "-o", "json"))["spec"]
        self.values = {
            f"workflow.parameters.{p['name']}": p.get("value")
            or cluster_settings("overtune")[p["valueFrom"]["configMapKeyRef"]["key"]]
            for p in self.spec["arguments"]["parameters"]
        }

    def start(self, template, changes=None, **inputs):
        values = self.values | {f"inputs.parameters.{key}": value for key, value in inputs.items()}
        container = next(t["container"] for t in self.spec["templates"] if t["name"] == template)
        container, patch = (
            yaml.safe_load(re.sub(r"{{(.*?)}}", lambda match: values[match[1]], text))
            for text in (json.dumps(container), self.spec["podSpecPatch"])
        )
        container |= next(one for one in patch["containers"] if one["name"] == "main")
        # So that pods and this machine round alike.
        container["env"] += [{"name": k, "value": v} for k, v in os.environ.items() if k.startswith("OPENBLAS_")]
        metadata = {"name": f"{template}-{next(POD_NUMBERS)}", "labels": {"workflows.argoproj.io/workflow": self.name}}
        spec = {key: self.spec[key] for key in ("serviceAccountName", "securityContext", "volumes")}
        spec |= {"restartPolicy": "Never", "containers": [container | (changes or {})]}
        self.kubectl(
            "create", "-f", "-", manifest={"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
        )
        return metadata["name"]

    def run(self, template, code=0, changes=None, **inputs):
        pod = self.start(template, changes, **inputs)
        path = "jsonpath={.status.containerStatuses[0].state.terminated.exitCode}"
        exit_code = wait_until(lambda: self.kubectl("get", "pod", pod, "-o", path), 240)
        log = self.kubectl("logs", pod)
        assert int(exit_code) == code, log
        self.cause = self.kubectl("get", "pod", pod, "-o", path.replace("exitCode", "message"))
        return log


def test_the_workflow_passes_argos_lint():
    subprocess.run(["argo", "lint", "--offline", WORKFLOW], check=True)


def test_check_says_what_an_empty_cluster_lacks():
    printed = overtune("cluster", "check", "-n", "absent", code=3).stdout
    assert re.findall(r"MISSING  (.*?):", printed) == ["Settings", "The pods' permissions", "Credentials", "Bucket"]
    assert "kubectl apply -k" in printed


def test_a_server_that_the_kubeconfigs_authority_did_not_sign_is_refused(kubectl, tmp_path):
    config = json.loads(kubectl("config", "view", "--raw", "--minify", "-o", "json"))
    cluster = config["clusters"][0]
    cluster["cluster"] = {"server": cluster["cluster"]["server"], "certificate-authority": certifi.where()}
    (tmp_path / "config").write_text(json.dumps(config))
    assert "SSLError" in overtune("cluster", "status", code=75, KUBECONFIG=str(tmp_path / "config")).stderr


def test_the_server_accepts_the_workflow_and_every_overlay(installed, kubectl, manifests):
    kubectl("create", "--dry-run=server", "--validate=strict", "-f", WORKFLOW)
    keys = {"AWS_REGION": "eu-west-1", "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key"}
    for overlay, *role in (["s3-secret"], ["s3-workload-identity", "arn:aws:iam::111122223333:role/r"]):
        command = [manifests / "configure.sh", overlay, "image:1", "s3://b/p", *role]
        subprocess.run(command, check=True, env=os.environ | keys)
        kubectl("apply", "--dry-run=server", "--validate=strict", "-k", manifests / "overlays" / overlay)
        built = {
            (r["kind"], r["metadata"]["name"]): r
            for r in yaml.safe_load_all(kubectl("kustomize", manifests / "overlays" / overlay))
        }
        assert built["Deployment", "overtune-app"]["spec"]["template"]["spec"]["containers"][0]["image"] == "image:1"
        assert list(built["ServiceAccount", "overtune-workflow"]["metadata"].get("annotations", {}).values()) == role


def test_check_notices_a_missing_controller_binding_bucket_or_node(installed, kubectl, manifests):
    # These tests bring no controller.
    printed = overtune("cluster", "check", code=3).stdout
    assert re.findall(r"MISSING  (.*?):", printed) == ["Controller"] and printed.count("ok  ") == 8
    assert not kubectl("get", "workflows", "-o", "name")
    kubectl("delete", "rolebinding", "overtune-workflow")
    printed = overtune("cluster", "check", "absent.yaml", "--store", "s3://absent/x", "-p", "cpu=999", code=3).stdout
    kubectl("apply", "-k", manifests / "overlays/seaweedfs")
    assert re.findall(r"MISSING  (.*?):", printed) == ["The pods' permissions", "Bucket", "Your study", "Nodes"]
    assert not any(secret in printed for secret in cluster_credentials("overtune").values())


def test_a_study_on_the_cluster_equals_a_local_one(installed, kubectl, tmp_path, free_port, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    messy_frame("binary", rows=200).write_csv(tmp_path / "mine.csv")
    datasets = [{"path": "mine.csv", "target": "y"}]
    settings = {"optimizers": ["random", "bo"], "learners": [*LEARNERS, f"{ROOT}/examples/svm.py:SVM"]}
    study = write_study(tmp_path, datasets=datasets, repetitions=8, iterations=24, **settings)
    overtune("run", study, cwd=tmp_path)
    steps, port = submitted(kubectl, study), free_port()
    assert steps.name in overtune("cluster", "status").stdout
    steps.run("stage")
    assert json.loads(steps.run("plan"))["shards"] == 2
    # Workers follow a real quota, which is below the node's cores.
    command = ["python", "-c", "from overtune_runner.execution.scheduler import usable_cores as n; print(n())"]
    quota = {"command": command, "args": [], "resources": {"limits": {"cpu": "1"}}}
    assert os.cpu_count() > 1 and steps.run("plan", changes=quota).strip() == "1"
    forward = ["kubectl", "-n", "overtune", "port-forward", "service/overtune-app", f"{port}:8501"]
    with (
        open_bucket("overtune", None) as bucket,
        serving(forward, f"http://127.0.0.1:{port}/_stcore/health"),
        open_browser() as browser,
    ):
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{port}")
        assert "no warehouse yet" in settled(page).inner_text("body")

        victim = steps.start("shard", shard="1/2")
        wait_until(lambda: bucket.versions("traces"), 180)
        kubectl("delete", "pod", victim, "--grace-period=1")
        survivors = bucket.versions("traces")
        assert len(survivors) < 8
        assert "Missing: mine.csv" in steps.run("publish", code=3) and "Missing: mine.csv" in steps.cause
        assert "Missing: mine.csv" in overtune("cluster", "logs").stdout
        steps.run("shard", shard="1/1")
        assert "Analysed" in steps.run("analyze", shard="1/4")
        steps.run("build")
        assert "s3://overtune/results/published/test/report/report.html" in steps.run("publish")
        overtune("cluster", "download", cwd=tmp_path)
        assert "16 of 16 runs" in (tmp_path / "test/report/report.html").read_text()

        assert survivors.items() < bucket.versions("traces").items()
        remote, local = Warehouse(bucket), Warehouse(Store(tmp_path / "results"))
        for table in ("runs", "trials", "curves", "summary"):
            ours, theirs = (
                w.query(f"FROM {table}").drop("^(group_id|versions|.*_seconds)$").sort(pl.all())
                for w in (remote, local)
            )
            assert len(ours)
            assert_frame_equal(ours, theirs)
        # The page that is already open picks the warehouse up by itself.
        page.get_by_text("16 of 16 runs").wait_for(timeout=90_000)


def submitted(kubectl, study, *options):
    return Steps(kubectl, re.search(r"as (overtune-\w+)", overtune("cluster", "submit", study, *options).stdout)[1])


def test_a_pod_without_the_key_reads_nothing_from_any_port_of_the_store(installed, kubectl, tmp_path):
    steps = submitted(kubectl, write_study(tmp_path, datasets=[{"builtin": "iris"}]))
    with open_bucket("overtune", None) as bucket:
        bucket.write("private", b"the results")
    address = kubectl("get", "pods", "-l", "app.kubernetes.io/name=seaweedfs", "-o", "jsonpath={..podIP}")
    # The pod's own table of sockets says which ports others can reach. 0A means listening, and 0100007F is 127.0.0.1.
    table = kubectl("exec", "deployment/seaweedfs", "--", "sh", "-c", "cat /proc/net/tcp*")
    listening = re.findall(r"\d: (\w+):(\w+) \w+:\w+ 0A ", table)
    assert ("0100007F", f"{8888:04X}") in listening
    ports = sorted({str(int(port, 16)) for host, port in listening if host != "0100007F"})
    script = (ROOT / "tests/cluster/without_key.py").read_text()
    keyless = {"command": ["python", "-c", script], "args": [address, *ports], "envFrom": []}
    answers = json.loads(steps.run("plan", changes=keyless))
    assert answers == {"8333": {"http": [403, 403, 403], "grpc": False}, "18333": {"http": [], "grpc": False}}


def test_a_trial_that_outgrows_its_pod_fails_and_the_shard_goes_on(installed, kubectl, tmp_path):
    learner = f"{ROOT}/tests/cluster/greedy.py:Greedy"
    settings = {"optimizers": "random", "learners": ["DecisionTree", learner], "repetitions": 2, "iterations": 5}
    study = write_study(tmp_path, name="greedy", datasets=[{"builtin": "iris"}], **settings)
    steps = submitted(kubectl, study, "-p", "memory=2Gi", "--store", "s3://overtune/greedy")
    steps.run("stage")
    assert "A limit on time or memory fired in 2 of 2 runs" in steps.run("shard", shard="1/1")


@needs_shared
def test_datasets_that_are_uploaded_spare_the_pods_openml(installed, kubectl, tmp_path):
    study = write_study(tmp_path, name="offline", datasets=[31, 54], repetitions=1, iterations=2)
    overtune("cluster", "upload", study, OVERTUNE_DATASETS=str(SHARED / "datasets"), AWS_SESSION_TOKEN="the-users-own")
    with open_bucket("overtune", None) as bucket:
        assert all(is_staged(bucket, DatasetSpec(openml=one)) for one in (31, 54))
    assert "credit-g: 1,000 rows" in submitted(kubectl, study).run("stage")


def test_the_users_role_lets_them_remove_a_workflow(installed, kubectl):
    kubectl("create", "rolebinding", "someone", "--role=overtune-user", "--user=someone")
    name = kubectl("create", "-f", WORKFLOW, "--as=someone", "-o", "jsonpath={.metadata.name}")
    subprocess.run(["argo", "-n", "overtune", "delete", name, "--as=someone"], check=True)
    assert name not in kubectl("get", "workflows")


def test_the_commands_work_through_argo_server(installed, kubectl, tmp_path, free_port):
    kubectl("create", "configmap", "workflow-controller-configmap")
    port = free_port()
    server = [
        "argo",
        "server",
        "-n",
        "overtune",
        "--namespaced",
        "--auth-mode=server",
        "--secure=false",
        f"--port={port}",
    ]
    study = write_study(tmp_path, datasets=[{"builtin": "iris"}])
    through = {"ARGO_SERVER": f"127.0.0.1:{port}", "ARGO_SECURE": "false"}
    with serving(server, f"http://127.0.0.1:{port}/api/v1/version"):
        name = re.search(
            r"as (overtune-\w+)", overtune("cluster", "submit", study, "--parallelism", 3, **through).stdout
        )[1]
        assert '"value": "3"' in kubectl("get", "workflow", name, "-o", "json")
        Steps(kubectl, name).run("plan")
        alone = through | {"KUBECONFIG": str(tmp_path / "absent")}
        assert name in overtune("cluster", "status", **alone).stdout
        assert '"runs": 30' in overtune("cluster", "logs", name, **alone).stdout
        assert "404" in overtune("cluster", "status", "absent", code=2, **alone).stderr
    assert "does not answer" in overtune("cluster", "status", code=75, **alone).stderr

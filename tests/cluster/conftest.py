"""These tests use the cluster that KUBECONFIG names. docs/development.md says what it must have."""

import json
import os
import shutil
import subprocess

import pytest

from support import ROOT


@pytest.fixture(scope="session")
def kubectl():
    def run(*arguments, manifest=None):
        command = ["kubectl", "-n", "overtune", *map(str, arguments)]
        done = subprocess.run(command, input=manifest and json.dumps(manifest), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def manifests(tmp_path_factory):
    """A copy of k8s/, so that the developer's own .env files are neither used nor overwritten."""
    folder = tmp_path_factory.mktemp("manifests") / "k8s"
    return shutil.copytree(ROOT / "k8s", folder, ignore=shutil.ignore_patterns("*.env"))


@pytest.fixture(scope="session")
def installed(kubectl, manifests):
    if kubectl("get", "namespace", "overtune", "--ignore-not-found"):
        pytest.exit("The namespace overtune exists. These tests create and delete it, so use a cluster without one.", 1)
    subprocess.run([manifests / "configure.sh", "seaweedfs", os.environ["OVERTUNE_TEST_IMAGE"]], check=True)
    kubectl("apply", "-k", manifests / "overlays/seaweedfs")
    try:
        kubectl("rollout", "status", "deployment", "--timeout=180s")
        yield
    finally:
        kubectl("delete", "namespace", "overtune", "--wait=false")

import os
import secrets
import shutil
import socket
import subprocess
import urllib.request
from contextlib import suppress

# Before NumPy loads: the workers have one thread, and a product's rounding can depend on the count.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# pytest's own workers inherit this. SMAC's proposals depend on it, so overtune's workers fix it too.
os.environ["PYTHONHASHSEED"] = "0"
for name in [name for name in os.environ if name.startswith(("OVERTUNE_", "AWS_", "ARGO_"))]:
    if not name.startswith("OVERTUNE_TEST_"):
        del os.environ[name]
# No test reads the developer's own profiles, or asks a cloud's metadata service for a key.
os.environ.update(AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull, AWS_EC2_METADATA_DISABLED="true")

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from support import wait_until  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI allows no skipped test: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]

    return find


class Minio:
    """A real server, which a test may stop and start again."""

    def __init__(self, folder, port):
        self.folder, self.address = folder, f"127.0.0.1:{port}"
        self.user, self.password = secrets.token_hex(8), secrets.token_hex(16)
        (folder / "data" / "bucket").mkdir(parents=True)

    def start(self):
        offline = dict.fromkeys(("MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"), "off")
        self.process = subprocess.Popen(
            ["minio", "server", self.folder / "data", "--address", self.address, "--certs-dir", self.folder, "--quiet"],
            env=os.environ | offline | {"MINIO_ROOT_USER": self.user, "MINIO_ROOT_PASSWORD": self.password},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until(self.is_ready)

    def is_ready(self):
        with suppress(OSError), urllib.request.urlopen(f"http://{self.address}/minio/health/cluster", timeout=2):
            return True

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def minio(tmp_path_factory, monkeypatch, free_port):
    """With its credentials in the environment."""
    if not shutil.which("minio"):
        pytest.skip("needs the minio server on PATH")
    server = Minio(tmp_path_factory.mktemp("minio"), free_port())
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{server.address}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", server.user)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", server.password)
    monkeypatch.setenv("XDG_CACHE_HOME", str(server.folder / "cache"))
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture
def bucket(minio):
    return "s3://bucket/results"

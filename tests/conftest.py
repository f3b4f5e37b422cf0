import os
import secrets
import shutil
import socket
import subprocess
import urllib.request
from contextlib import suppress

# Before NumPy loads: the workers have one thread, and a product's rounding can depend on the count.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
for name in [name for name in os.environ if name.startswith(("OVERTUNE_", "AWS_", "ARGO_"))]:
    if not name.startswith("OVERTUNE_TEST_"):
        del os.environ[name]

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


@pytest.fixture
def bucket(tmp_path_factory, monkeypatch, free_port):
    """A store in a real MinIO server, with its credentials in the environment."""
    if not shutil.which("minio"):
        pytest.skip("needs the minio server on PATH")
    folder, address = tmp_path_factory.mktemp("minio"), f"127.0.0.1:{free_port()}"
    (folder / "data" / "bucket").mkdir(parents=True)
    user, password = secrets.token_hex(8), secrets.token_hex(16)
    offline = dict.fromkeys(("MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"), "off")
    server = subprocess.Popen(
        ["minio", "server", folder / "data", "--address", address, "--certs-dir", folder, "--quiet"],
        env=os.environ | offline | {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )

    def ready():
        with suppress(OSError), urllib.request.urlopen(f"http://{address}/minio/health/cluster", timeout=2):
            return True

    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{address}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", user)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", password)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    try:
        wait_until(ready)
        yield "s3://bucket/results"
    finally:
        server.kill()
        server.wait()

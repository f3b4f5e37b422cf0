"""Kills, outages and a full disk. Each study must end with the traces of an unbroken one."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.synthetic import copied_trace, fill_store, write_traces
from browser import open_browser, serving_app, settled
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import trace_key
from overtune_runner.study.plan import distinct_runs
from overtune_warehouse.reading import Warehouse
from support import COMMAND, overtune, stored_results, study_of, wait_until, write_study

pytestmark = pytest.mark.slow
RESULTS = "SELECT run_id, val_loss, test_loss FROM runs ORDER BY run_id"
# The kernel kills it in the midst of the first write that passes the size in its first argument.
KILLED_BY_A_WRITE = """
import resource, signal, sys
from overtune.cli.main import main
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, [int(sys.argv.pop(1))] * 2)
main()
"""


def unbroken(folder, repetitions):
    settings = {"optimizers": ["random", "bo"], "repetitions": repetitions, "iterations": 12}
    study = write_study(folder, datasets={"builtin": "iris"}, **settings)
    overtune("run", study, "--store", folder / "unbroken")
    return study, folder / "unbroken"


def traces(store):
    return len(Store(store).versions("traces"))


def test_a_soak_of_50_random_kills(tmp_path):
    (study, reference), store, draw = unbroken(tmp_path, 40), tmp_path / "store", random.Random(0)
    run, deaths = ["run", study, "--store", store, "--jobs", "1"], Counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    overtune("stage", study, "--store", store)
    manifest_size, trace_size = (
        min(file.stat().st_size for file in reference.glob(f"{kind}/*")) for kind in ("studies", "traces")
    )
    for moment in draw.sample(["starting"] * 10 + ["searching"] * 20 + ["writing"] * 10 + ["building"] * 10, 50):
        before, builds = traces(store), set(store.glob(".build-*"))
        if moment == "writing":
            size = draw.choice([draw.randrange(1, manifest_size), draw.randrange(manifest_size, trace_size)])
            process = subprocess.Popen([sys.executable, "-B", "-c", KILLED_BY_A_WRITE, str(size), *run], **quiet)
        else:
            process = subprocess.Popen(
                [*COMMAND, *(["build", "--store", store] if moment == "building" else run)], **quiet
            )
            if moment == "searching":
                wait_until(lambda before=before: traces(store) > before)
            elif moment == "building":
                wait_until(lambda builds=builds: set(store.glob(".build-*")) - builds)
            time.sleep(draw.uniform(0.2, 1.5) if moment == "starting" else draw.uniform(0, 0.15))
            process.send_signal(draw.choice([signal.SIGKILL, signal.SIGTERM]))
        deaths[process.wait(60)] += 1
        # Whatever a reader can see is whole.
        assert stored_results(store).items() <= stored_results(reference).items() or not traces(store)
    assert deaths[-signal.SIGXFSZ] == 10 and deaths[0] == 0 and list(store.glob("traces/*#*"))
    overtune(*run)
    assert stored_results(store) == stored_results(reference)
    assert Warehouse(Store(store)).query(RESULTS).equals(Warehouse(Store(reference)).query(RESULTS))


def test_a_study_rides_out_30_seconds_without_s3(tmp_path, minio, bucket):
    study, reference = unbroken(tmp_path, 8)
    process = subprocess.Popen([*COMMAND, "run", study, "--store", bucket, "--jobs", "1"])
    wait_until(lambda: traces(bucket))
    minio.stop()
    time.sleep(30)
    assert process.poll() is None
    minio.start()
    assert process.wait(120) == 0 and stored_results(bucket) == stored_results(reference)


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="mounts a small file system")
def test_a_full_disk_is_named_and_a_rerun_completes_the_study(tmp_path):
    (study, reference), disk = unbroken(tmp_path, 8), tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=100k", "tmpfs", disk], check=True)
    try:
        # First the traces do not fit, and then the warehouse.
        for size, whole in (("600k", False), ("100m", True)):
            assert "No space left" in overtune("run", study, "--store", disk, code=75).stderr
            assert traces(disk) and (traces(disk) == 16) == whole
            subprocess.run(["mount", "-o", f"remount,size={size}", disk], check=True)
        assert "Nothing to run" in overtune("run", study, "--store", disk).stderr
        assert stored_results(disk) == stored_results(reference)
    finally:
        subprocess.run(["umount", disk], check=True)


def test_several_listings_of_runs_in_a_bucket_build_and_are_then_read_without_their_traces(
    minio, bucket, tmp_path, free_port
):
    # S3 lists 1,000 keys at a time.
    study, store = study_of(datasets=[31, 54], repetitions=400, iterations=2, predictions="none"), Store(bucket)
    fill_store(store, study, lambda run: None)
    runs = distinct_runs(study)
    write_traces(Store(tmp_path), [run for run in runs if run.repetition == 1], lambda run: (np.ones(2), np.ones(2)))
    with ThreadPoolExecutor(8) as writers:
        list(writers.map(lambda run: store.write(trace_key(run.id), copied_trace(tmp_path, run, 1)), runs))
    assert "2,400 runs" in overtune("build", "--store", bucket).stderr
    shutil.rmtree(minio.folder / "data/bucket/results/traces")
    with serving_app(port := free_port(), "--store", bucket), open_browser() as browser:
        (page := browser.new_page()).goto(f"http://127.0.0.1:{port}")
        assert "rests on 2,400 of 2,400 runs" in settled(page).inner_text("body")

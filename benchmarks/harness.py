"""Runs commands and functions in fresh single-threaded processes, and counts what they use."""

import os
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import psutil
import yaml

from overtune_runner.execution.process import ONE_THREAD


@dataclass(frozen=True)
class Usage:
    # Of the command and all processes that it started.
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int
    peak_worker_bytes: int


def overtune(*arguments: object, checkout: Path | None = None) -> Usage:
    """`checkout` is a folder with another commit's code, to run in place of the installed one."""
    roots = os.pathsep.join(str(checkout / root) for root in ("", "runner", "warehouse", "app")) if checkout else ""
    environment = os.environ | {"PYTHONPATH": roots} if checkout else None
    started = time.monotonic()
    command = [sys.executable, "-P", "-m", "overtune", *map(str, arguments)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment)
    main, peak, peak_worker = psutil.Process(child.pid), 0, 0
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        with suppress(psutil.Error):
            peak = max(peak, main.memory_info().rss)
            peak_worker = max([peak_worker, *(worker.memory_info().rss for worker in main.children())])
        time.sleep(0.002 if time.monotonic() - started < 1 else 0.05)
    _, status, usage = ended
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"This failed with code {child.returncode}: {' '.join(command)}")
    return Usage(usage.ru_utime + usage.ru_stime, time.monotonic() - started, peak, peak_worker)


def write_study(folder: Path, **settings: Any) -> Path:
    path = folder / "study.yaml"
    path.write_text(yaml.safe_dump({"name": "benchmark", **settings}))
    return path


@contextmanager
def plain_processes(count: int) -> Iterator[ProcessPoolExecutor]:
    """Ordinary Python processes, with the workers' thread count and hash seed and none of their tuning."""
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"), PYTHONHASHSEED="0")
    with ProcessPoolExecutor(count, get_context("spawn"), warnings.simplefilter, ("ignore",)) as pool:
        yield pool

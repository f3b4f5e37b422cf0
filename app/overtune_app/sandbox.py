"""Runs a visitor's SQL in a process that can be killed. DuckDB's own limits do not stop every query."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import BoundedSemaphore

import polars as pl
import psutil

from overtune_runner.core.errors import OvertuneError

MAX_SECONDS = 10.0
MAX_MEMORY = 1_000_000_000
MAX_QUERY_LENGTH = 20_000
_slots = BoundedSemaphore(2)


def run_query(warehouse: Path, query: str, seconds: float = MAX_SECONDS) -> pl.DataFrame:
    """Return the query's rows. If there are more than MAX_ROWS, one further row shows it."""
    if len(query) > MAX_QUERY_LENGTH:
        raise OvertuneError(f"A query may have at most {MAX_QUERY_LENGTH:,} characters.")
    command = [sys.executable, "-P", "-m", "overtune_app.sandbox_child", str(warehouse), query.replace("\0", " ")]
    # It has no use for the store's credentials.
    environment = {key: value for key, value in os.environ.items() if key in ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH")}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with _slots, subprocess.Popen(command, env=environment, **pipes) as child:  # type: ignore[call-overload]
        try:
            output, errors = _watch(child, seconds)
        finally:
            child.kill()
    if child.returncode:
        raise OvertuneError(errors.decode(errors="replace").strip()[:2000] or "The query's process died.")
    return pl.read_ipc_stream(output)


def _watch(child: subprocess.Popen[bytes], seconds: float) -> tuple[bytes, bytes]:
    deadline, meter = time.monotonic() + seconds, psutil.Process(child.pid)
    while True:
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=0.01)
        if time.monotonic() > deadline:
            raise OvertuneError(f"The query was stopped after {seconds:g} s. `overtune sql` has no limit.")
        with suppress(psutil.Error):
            if meter.memory_info().rss > MAX_MEMORY:
                raise OvertuneError("The query was stopped at 1 GB of memory. `overtune sql` has no limit.")

"""Starts, measures and kills a worker process."""

import os
import shutil
import subprocess
import sys
import tempfile
from multiprocessing import Pipe
from pathlib import Path

import psutil

ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
              "NUMBA_NUM_THREADS", "LOKY_MAX_CPU_COUNT")  # fmt: skip
WORKER_ENVIRONMENT = {
    **dict.fromkeys(ONE_THREAD, "1"),
    # SMAC iterates over a set of candidates, whose order must be reproducible.
    "PYTHONHASHSEED": "0",
    "PYTHONWARNINGS": "ignore",
    # glibc would hand each freed matrix back to the kernel, and fault its pages in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}


class WorkerProcess:
    def __init__(self, module: str) -> None:
        self._scratch = Path(tempfile.mkdtemp(prefix="overtune-"))
        self.connection, theirs = Pipe()
        with theirs, (self._scratch / "output").open("wb") as output:
            self._process = subprocess.Popen(
                # -P keeps a user's random.py in the working folder from being imported.
                [sys.executable, "-P", "-m", module, str(theirs.fileno()), str(self._scratch)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                env=os.environ | WORKER_ENVIRONMENT,
                # Ctrl-C reaches the supervisor alone, which then stops its workers.
                start_new_session=True,
            )
        self.pid = self._process.pid
        self._meter = psutil.Process(self.pid)

    def usage(self) -> tuple[float, int]:
        """Return the worker's CPU seconds so far and its resident memory in bytes."""
        try:
            times = self._meter.cpu_times()
            return times.user + times.system, self._meter.memory_info().rss
        except psutil.Error:  # The worker has died, which the connection is about to show.
            return 0.0, 0

    def close(self) -> tuple[int, str]:
        """Kill the worker if it is still running, and return its exit code and last output."""
        with self._process:
            self._process.kill()
        self.connection.close()
        output = self._scratch / "output"
        last_words = output.read_text(errors="replace")[-2000:] if output.exists() else ""
        shutil.rmtree(self._scratch, ignore_errors=True)
        return self._process.returncode, last_words

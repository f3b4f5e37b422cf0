"""The worker process, which executes one run after another until its supervisor exits."""

import gc
import logging
import os
import shutil
import sys
import threading
import traceback
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from overtune_runner.core.trial import Failure
from overtune_runner.execution.messages import Crashed


def serve(connection: Connection, scratch: str) -> None:
    threading.Thread(target=_exit_with_supervisor, args=(scratch,), daemon=True).start()
    logging.disable()
    from overtune_runner.execution.run_job import run_job

    # scikit-learn installs every filter again for each tree of a forest.
    warnings.resetwarnings()
    warnings.simplefilter("ignore")

    while True:
        job = connection.recv()
        # The libraries' objects live as long as the process, so the collector need not visit them.
        gc.collect()
        gc.freeze()
        try:
            connection.send(run_job(job, Path(scratch), connection.send))
        except Exception as error:
            connection.send(Crashed(Failure.of(error).message, traceback.format_exc()))
        gc.unfreeze()


def _exit_with_supervisor(scratch: str) -> None:
    # The supervisor holds the other end of standard input, and never writes to it.
    os.read(0, 1)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])), sys.argv[2])
    _exit_with_supervisor(sys.argv[2])

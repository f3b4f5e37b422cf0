"""The real worker, with a fault planted in chosen trials. FAULTS maps an iteration to its kind."""

import ctypes
import json
import os
import runpy
import signal
import time
from pathlib import Path

from overtune_runner.evaluation.evaluator import Evaluator

validate, add_test_loss, test_only = Evaluator.validate, Evaluator.add_test_loss, Evaluator.test_only


def strike(fault):
    marker = Path(os.environ["FAULT_MARKER"])
    if fault == "spin":
        while True:
            pass
    elif fault == "block":
        marker.write_text(str(os.getpid()))
        ctypes.PyDLL(None).sleep(1000)
    elif fault == "hoard":
        hoard = b"x" * 400_000_000
        time.sleep(len(hoard))
    elif fault == "segfault":
        os.kill(os.getpid(), signal.SIGSEGV)
    elif fault == "killed once" and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)


def faulty_validate(self, iteration, *trial):
    self.fault = json.loads(os.environ["FAULTS"]).get(str(iteration), "")
    strike(self.fault)
    return validate(self, iteration, *trial)


def faulty_refit(self, iteration, config):
    self.fault = json.loads(os.environ["FAULTS"]).get(f"refit {iteration}", "")
    return test_only(self, iteration, config)


def faulty_test(self, outcome):
    strike(self.fault.removesuffix(" on test"))
    add_test_loss(self, outcome)


Evaluator.validate, Evaluator.add_test_loss, Evaluator.test_only = faulty_validate, faulty_test, faulty_refit
runpy.run_module("overtune_runner.execution.worker", run_name="__main__")

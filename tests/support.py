"""Helpers that the tests share."""

import io
import os
import re
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
import yaml

from overtune.cli.main import main
from overtune_runner.data.table import make_table
from overtune_runner.execution.scheduler import make_job
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import read_trace
from overtune_runner.study.plan import plan_runs
from overtune_runner.study.spec import Study

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the ../shared folder")
COMMAND = [sys.executable, "-m", "overtune"]


def overtune(*arguments, code=0, cwd=None, **environment):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, env=os.environ | environment
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def write_study(folder, **settings):
    path = folder / "study.yaml"
    path.write_text(yaml.safe_dump({"name": "test", **settings}, sort_keys=False))
    return path


def study_of(name="test", **settings):
    experiment = {"name": "main", "datasets": [1], "repetitions": 1, **settings}
    return Study.model_validate({"name": name, "experiments": [experiment]}, context={"folder": ROOT / "studies"})


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def messy_frame(task, rows=300, seed=0):
    """Missing values, rare categories, tied values, a constant column and a nearly empty one."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4))
    colour = random.choice(["red", "green", "blue", "zinc"], rows)
    signal = x[:, 0] + x[:, 1] * x[:, 2] + (colour == "red") + random.normal(scale=0.3, size=rows)
    cuts = {"binary": [0.2], "multiclass": [-0.5, 0.3, 1.0]}

    def holed(values, share):
        return [None if random.random() < share else value for value in values.tolist()]

    return pl.DataFrame(
        {
            "normal": holed(x[:, 0], 0.1),
            "skewed": holed(np.exp(x[:, 1]) * 100, 0.1),
            "whole": np.round(x[:, 2] * 2),
            "negative": -np.abs(x[:, 3]) - 1,
            "constant": np.ones(rows),
            "almost_empty": [1.0] + [None] * (rows - 1),
            "colour": holed(colour, 0.1),
            "rare": [f"r{value}" for value in random.geometric(0.3, rows)],
            "almost_empty_text": ["x"] + [None] * (rows - 1),
            "y": signal if task == "regression" else np.digitize(signal, cuts[task]),
        }
    )


def job_on(frame, task, **settings):
    return make_job(plan_runs(study_of(**settings))[0], make_table(frame, "data", "y", task, []))


def stored_results(location):
    """Every trace and prediction file, without the timings."""
    store, results = Store(location), {}
    for key in store.versions("traces"):
        trace = read_trace(store, Path(key).stem)
        header = {k: v for k, v in trace.header.items() if k not in ("cpu_seconds", "reused_iterations")}
        results[key] = header, pl.DataFrame(trace.trials).drop("^.*_seconds$").to_dicts()
    return results | {key: store.read(key) for key in store.versions("predictions")}


def in_process(*arguments, code=0, cwd):
    """As `overtune`, without the seconds that a new process takes to start. Returns all that it printed."""
    printed = io.TextIOWrapper(io.BytesIO(), write_through=True)
    with (
        chdir(cwd),
        redirect_stdout(printed),
        redirect_stderr(printed),
        patch("sys.argv", ["overtune", *map(str, arguments)]),
        patch("signal.signal"),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    text = printed.buffer.getvalue().decode()
    assert ended.value.code == code, text
    return text


def compiled(folder, name="paper.tex"):
    """Compile a document, which must have nothing that sticks out of its page, and return its text."""
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", name], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL
    )
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-2000:]
    assert re.findall(r"(?:Overfull|Float too large).*\n.*", log) == []
    return subprocess.check_output(["pdftotext", "-layout", name.replace(".tex", ".pdf"), "-"], cwd=folder, text=True)

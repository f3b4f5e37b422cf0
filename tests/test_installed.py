"""The product as a stranger installs it, outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from browser import open_browser, serving, settled
from support import ROOT, messy_frame

pytestmark = pytest.mark.slow
NEWEST = os.environ.get("OVERTUNE_TEST_NEWEST_PYTHON")


@pytest.mark.parametrize(("source", "python"), [("wheel", sys.executable), ("git", NEWEST)], ids=["wheel", "git"])
def test_it_runs_a_study_tune_and_the_app(source, python, tmp_path, free_port):
    if not (python and shutil.which("uv")):
        pytest.skip("needs uv on PATH, and the newest Python in OVERTUNE_TEST_NEWEST_PYTHON")
    clean = {key: value for key, value in os.environ.items() if key not in ("VIRTUAL_ENV", "PYTHONPATH")}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=clean, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("uv", "venv", "--python", python)
    if source == "wheel":
        run("uv", "build", "--wheel", "--out-dir", "dist", ROOT)
    run("uv", "pip", "install", next(tmp_path.glob("dist/*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}")
    program, port = tmp_path / ".venv/bin/overtune", free_port()
    messy_frame("binary").write_csv(tmp_path / "data.csv")
    run(program, "init")
    assert "(accuracy)  Validation" in run(program, "run", "study.yaml", "--repetitions", "1")
    assert "Expect on new rows" in run(program, "tune", "data.csv", "--target", "y", "--iterations", "8")
    run(program, "predict", "data-model", "data.csv", "--out", "predictions.csv")
    address = f"http://127.0.0.1:{port}"
    with serving([program, "app", "--port", port, "--store", tmp_path / "results"], address), open_browser() as browser:
        (page := browser.new_page()).goto(address)
        assert "rests on 2 of 2 runs" in settled(page).inner_text("body")

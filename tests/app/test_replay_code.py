"""The code on the page One run prints the test loss that the page shows, from any folder."""

import io
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout

import polars as pl
import pytest

from browser import serving_app
from overtune import OvertuneError, replay
from overtune_app.replay_code import replay_code
from overtune_app.study_view import StudyView
from overtune_runner.storage.store import Store
from overtune_warehouse.reading import Warehouse
from support import ROOT, SHARED, in_process, messy_frame, needs_shared, write_study
from visiting import main_of, visit

pytestmark = [pytest.mark.xdist_group("replay-code"), pytest.mark.slow]
EXPERIMENTS = {
    "holdout": {},
    "cv": {"resampling": {"name": "cv", "folds": 3}, "datasets": [{"builtin": "diabetes"}]},
    "repeats": {"resampling": {"name": "holdout", "repeats": 2, "reshuffle": True}},
    "two-phase": {"resampling": {"name": "holdout", "selection": "two-phase"}, "iterations": 2},
    "fidelities": {"optimizers": ["hyperband"], "iterations": 6},
    "roc_auc": {"metric": "roc_auc"},
    "costs": {"metric": "cost", "costs": {"0": {"1": 5}}},
    "plug-in": {"learners": ["svm.py:SVM"]},
    "file": {"datasets": [{"path": "mine.csv", "target": "y"}]},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A folder with the store `results` and its `export`."""
    folder = tmp_path_factory.mktemp("study")
    shutil.copy(ROOT / "examples/svm.py", folder)
    messy_frame("binary", rows=100).write_csv(folder / "mine.csv")
    common = {"datasets": [{"builtin": "breast_cancer"}], "optimizers": ["random"], "learners": ["Ridge"]}
    experiments = [{"name": name, **own} for name, own in EXPERIMENTS.items()]
    study = write_study(folder, **common, iterations=4, repetitions=1, experiments=experiments)
    in_process("run", study, "--jobs", 1, cwd=folder)
    in_process("export", cwd=folder)
    in_process("build", "--store", "export", cwd=folder)
    (folder / "svm.py").unlink()
    return folder


def offered(folder, store, experiment, study="test"):
    """Return the experiment's first run, and each of its trials with what the page offers for it."""
    with chdir(folder):
        view = StudyView(Warehouse(Store(store)), study)
        run = view.table("runs").filter(experiment=experiment).row(0, named=True)
        trials = view.warehouse.query("FROM trials WHERE run_id = $run ORDER BY iteration", run=run["run_id"])
        return run, [(trial, replay_code(view, run, trial)) for trial in trials.to_dicts()]


def check_prints_its_loss(trial, shown, elsewhere):
    with chdir(elsewhere), redirect_stdout(io.StringIO()) as printed:
        exec(shown.code, names := {})
    assert names["loss"] == pytest.approx(trial["test_loss"], rel=1e-6)
    assert f"test loss, {printed.getvalue().strip()} (" in shown.sentences[0]
    assert names["trial"].n_folds == trial["fits"]


@pytest.mark.parametrize("store", ["results", "export"])
@pytest.mark.parametrize("experiment", [name for name in EXPERIMENTS if name != "file"])
def test_the_code_prints_the_loss_shown(experiment, store, folder, tmp_path):
    run, trials = offered(folder, store, experiment)
    assert experiment != "fidelities" or trials[0][0]["fidelity"] < 1
    assert experiment != "two-phase" or trials[run["incumbent"] - 1][0]["fits"] == 10
    for iteration in {1, run["incumbent"]}:
        check_prints_its_loss(*trials[iteration - 1], tmp_path)


def test_what_an_export_cannot_replay_is_said_by_the_page_and_the_error(folder, tmp_path):
    check_prints_its_loss(*offered(folder, "results", "file")[1][0], tmp_path)
    dropped = next(pair for pair in offered(folder, "export", "fidelities")[1] if pair[0]["config"] is None)
    for (trial, shown), words in ((offered(folder, "export", "file")[1][0], "file mine.csv"), (dropped, "incumbents")):
        assert shown.code is None and words in shown.sentences[0]
        with pytest.raises(OvertuneError, match=words):
            replay(folder / "export", trial["run_id"], trial["iteration"])


def test_an_exports_plugin_needs_trust_and_must_be_unchanged(folder, tmp_path):
    run, _ = offered(folder, "export", "plug-in")
    export = shutil.copytree(folder / "export", tmp_path / "export")
    with pytest.raises(OvertuneError, match=r"export/svm\.py, which is Python code"):
        replay(export, run["run_id"], 1)
    (export / "svm.py").write_text("SVM = None")
    with pytest.raises(OvertuneError, match="is not the one that this run used"):
        replay(export, run["run_id"], 1, trust_plugins=True)


@needs_shared
def test_the_code_copied_from_the_demo_prints_the_loss_shown_and_checks_the_data(
    page, tmp_path, free_port, monkeypatch
):
    with serving_app(port := free_port(), "--demo", XDG_CACHE_HOME=str(tmp_path)):
        visit(page, f"http://127.0.0.1:{port}/run?dataset=vehicle&optimizer=bo&repetition=3")
        code = page.locator("code.language-python").text_content()
        loss = re.search(r"test loss, (\S+)", main_of(page).inner_text())[1]
    mirror = {"OVERTUNE_DATASETS": str(SHARED / "datasets")}
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | mirror, capture_output=True)
    assert done.stdout.decode().strip() == loss, done.stderr

    shutil.copy(SHARED / "datasets/catalog.csv", tmp_path)
    pl.read_parquet(SHARED / "datasets/54.parquet").reverse().write_parquet(tmp_path / "54.parquet")
    monkeypatch.setenv("OVERTUNE_DATASETS", str(tmp_path))
    with pytest.raises(OvertuneError, match="is not the data that run"):
        exec(code, {})

"""What users stored with a release opens in every later one. Never regenerate a folder in tests/stored."""

import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import overtune
from overtune.auditing.recording import read_recording
from overtune_runner.core.versions import RESULTS_VERSION
from overtune_runner.storage.store import Store
from overtune_runner.study.manifest import read_manifests
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.reading import Warehouse
from support import ROOT
from support import overtune as command


@pytest.mark.parametrize("name", ["format-1"])
def test_a_released_store_builds_and_replays(name, tmp_path):
    shutil.copytree(ROOT / "tests/stored" / name, tmp_path, dirs_exist_ok=True)
    assert not build_warehouse(Store(tmp_path)).warnings
    runs = Warehouse(Store(tmp_path)).query("FROM runs ORDER BY run_id")
    expected = pl.read_csv(tmp_path / "expected.csv")
    assert_frame_equal(runs.select(expected.columns), expected, check_dtypes=False)
    run = runs.filter(dataset="iris").row(0, named=True)
    trial = overtune.replay(tmp_path, run["run_id"], run["incumbent"])
    assert 1 - trial.pipeline.fit(*trial.train).score(*trial.test) == pytest.approx(run["test_loss"])


def test_a_released_store_keeps_its_plug_ins_fidelities_analyses_and_imports(tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/format-1-analysed", tmp_path / "copy")

    def rows(pattern):
        return sum(len(pl.read_parquet(file)) for file in folder.glob(pattern))

    for name, trials in (("export", "packs"), ("store", "traces")):
        assert not build_warehouse(Store(folder / name)).warnings
        query = Warehouse(Store(folder / name)).query
        assert len(query("FROM trials")) == rows(f"{name}/{trials}/*") >= 76
        assert len(query("FROM selections")) + len(query("FROM estimates")) == rows(f"{name}/analyses/*/*") > 0
        assert len(query("FROM importance")) == rows(f"{name}/explanations/*/importance.parquet") > 0
        assert len(query("FROM pareto_fronts")) and len(query("FROM trials WHERE fidelity < 1"))
    assert query("SELECT val_loss FROM runs WHERE study = 'imported'").item() == 0.25
    run = query("FROM runs WHERE optimizer = 'nsga2'").row(0, named=True)
    trial = overtune.replay(folder / "store", run["run_id"], run["incumbent"], trust_plugins=True)
    assert 1 - trial.pipeline.fit(*trial.train).score(*trial.test) == pytest.approx(run["test_loss"])
    assert [trial.value for trial in read_recording(folder / "recorded").trials] == pytest.approx([0.675, 0.75, 0.45])


@pytest.mark.slow
def test_networks_of_results_version_1_replay_in_double_precision(tmp_path):
    shutil.copytree(ROOT / "tests/stored/results-1-networks", tmp_path, dirs_exist_ok=True)
    build_warehouse(Store(tmp_path))
    trials = Warehouse(Store(tmp_path)).query("SELECT run_id, iteration, test_loss FROM trials WHERE status = 'ok'")
    for run_id, iteration, loss in trials.iter_rows():
        trial = overtune.replay(tmp_path, run_id, iteration)
        predicted = trial.pipeline.fit(*trial.train).predict(trial.test[0])
        assert predicted.dtype == "float64" and ((predicted - trial.test[1]) ** 2).mean() ** 0.5 == pytest.approx(loss)
    assert len(trials) == 2
    assert "Left out nested" in command("analyze", "--store", tmp_path, "--nested", 2, "--only", "rules").stderr
    rules = Warehouse(Store(tmp_path)).query("SELECT refit_test_loss FROM selections")
    assert len(rules) and not rules["refit_test_loss"].null_count()


@pytest.mark.slow
def test_running_an_old_study_again_keeps_its_runs_apart_from_the_new(tmp_path):
    store = shutil.copytree(ROOT / "tests/stored/results-1-networks", tmp_path / "store")
    assert "at results version 1" in command("status", store / "study.yaml", "--store", store).stdout
    assert (
        "kept as the study 'old (results version 1)'" in command("run", store / "study.yaml", "--store", store).stderr
    )
    assert "kept as" not in command("run", store / "study.yaml", "--store", store).stderr
    query = Warehouse(Store(store)).query
    assert query("SELECT study, results_version FROM runs ORDER BY ALL").rows() == [
        ("old", RESULTS_VERSION),
        ("old (results version 1)", 1),
    ]
    assert query("SELECT repetitions FROM summary")["repetitions"].to_list() == [1, 1]
    command("export", "--store", store, "--study", "old (results version 1)", "--out", tmp_path / "export")
    assert [manifest.results_version for manifest in read_manifests(Store(tmp_path / "export"))] == [1]

"""What users stored with a release opens in every later one. Never regenerate a folder in tests/stored."""

import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import overtune
from overtune_runner.store import Store
from overtune_warehouse.audit.recording import read_recording
from overtune_warehouse.build import build_warehouse
from overtune_warehouse.reading import Warehouse
from support import ROOT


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

"""What users stored with a release opens in every later one. Never regenerate a folder in tests/stored."""

import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import overtune
from overtune_runner.store import Store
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

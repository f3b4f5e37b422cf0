import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.synthetic import drifting_losses, fill_store
from overtune_runner.core.errors import OvertuneError
from overtune_runner.storage.store import Store
from overtune_warehouse.build import derive
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.output.latex import escaped
from overtune_warehouse.output.spreadsheets import to_csv
from overtune_warehouse.reading import SCHEMA_QUERY, Warehouse
from support import study_of


def study(**settings):
    return study_of(**{"datasets": [31, 531], "iterations": 12, "repetitions": 3, **settings})


@pytest.mark.slow
def test_an_incremental_build_equals_a_fresh_one(tmp_path):
    store = Store(tmp_path)
    fill_store(store, study(), lambda run: drifting_losses(run) if run.group.dataset.openml == 31 else None)
    fill_store(store, study(name="edited", seed=1))
    assert build_warehouse(store).added_runs == 27
    before = Warehouse(store)
    fill_store(store, study(repetitions=4), lambda run: drifting_losses(run) if run.repetition > 1 else None)
    fill_store(store, study(name="edited", seed=2, datasets=[54]))
    assert build_warehouse(store).runs == 30
    incremental = Warehouse(store)
    (tmp_path / "warehouse.duckdb").unlink()
    build_warehouse(store)
    for table in set(incremental.query(SCHEMA_QUERY)["table"]):
        ours, fresh = (warehouse.query(f"FROM {table} ORDER BY ALL") for warehouse in (incremental, Warehouse(store)))
        assert_frame_equal(ours, fresh)
    assert len(before.query("FROM runs")) == 27
    assert build_warehouse(store).added_runs == 0


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_an_older_build_never_replaces_a_newer_one(kind, tmp_path, request, monkeypatch):
    store = Store(request.getfixturevalue("bucket") if kind == "s3" else tmp_path)
    fill_store(store, study(repetitions=1))
    derive_tables = derive.derive_tables

    def overtaken(db, baselines):
        monkeypatch.setattr(derive, "derive_tables", derive_tables)
        fill_store(store, study(repetitions=2))
        build_warehouse(store)
        derive_tables(db, baselines)

    monkeypatch.setattr(derive, "derive_tables", overtaken)
    build_warehouse(store)
    assert len(Warehouse(store).query("FROM runs")) == 12


def test_a_staged_study_without_runs_builds_and_a_damaged_warehouse_is_replaced(tmp_path):
    store = Store(tmp_path)
    with pytest.raises(OvertuneError, match="holds no study"):
        build_warehouse(store)
    fill_store(store, study(), lambda run: None)
    store.write("warehouse.duckdb", b"not a database")
    with pytest.raises(OvertuneError, match="damaged"):
        Warehouse(store)
    build_warehouse(store)
    assert Warehouse(store).query("SELECT sum(missing_runs)::INT FROM coverage").item() == 18


def test_users_text_stays_text_in_a_sheet_and_in_latex():
    frame = pl.DataFrame({"=name": ["=1+1", "@x", r"50% \input{a_b}"], "n": [-1.0, 2.0, None]})
    assert to_csv(frame).splitlines()[:3] == ["'=name,n", "'=1+1,-1.0", "'@x,2.0"]
    assert escaped(frame["=name"][2]) == r"50\% \textbackslash{}input\{a\_\allowbreak{}b\}"

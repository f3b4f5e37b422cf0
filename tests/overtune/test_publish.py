import base64
import re

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.synthetic import fill_store
from overtune_runner.storage.published import download_folder, find_published, published_key
from overtune_runner.storage.store import Store
from overtune_runner.study.manifest import read_manifests
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.reading import read_study
from overtune_warehouse.build.traces import Traces
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.reading import Warehouse
from support import ROOT, in_process, overtune, study_of, write_study

STUDY = study_of(datasets=[{"openml": 31, "name": "<script>x</script>"}, 531], iterations=15, repetitions=3, seed=4)


@pytest.fixture
def store(tmp_path):
    fill_store(Store(tmp_path / "results"), STUDY)
    return Store(tmp_path / "results")


@pytest.mark.slow
def test_the_report_is_one_file_with_its_tables_beside_it(store, tmp_path):
    overtune("report", cwd=tmp_path)
    page = (tmp_path / "report/report.html").read_text()
    assert "Is the tuned validation score too optimistic?" in page
    assert "<script" not in page and "&lt;script&gt;x" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) >= 8
    assert all(base64.b64decode(s.removeprefix("data:image/svg+xml;base64,")).startswith(b"<svg") for s in sources)
    expected = Warehouse(store).query("FROM summary")["test_loss"].to_list()
    assert pl.read_csv(tmp_path / "report/tables/summary.csv")["test_loss"].to_list() == pytest.approx(expected)
    assert (tmp_path / "report/tables/results.tex").read_text().count("$\\pm$") == 6


@pytest.mark.slow
def test_an_export_gives_the_same_findings_and_the_same_runs(store, tmp_path):
    overtune("export", cwd=tmp_path)
    exported = Store(tmp_path / "export")
    for one in (store, exported):
        build_warehouse(one)
    for table in ("runs", "curves", "summary"):
        assert_frame_equal(
            *(
                Warehouse(one).query(f"SELECT * EXCLUDE (group_id) FROM {table} ORDER BY ALL")
                for one in (store, exported)
            )
        )
    kept = Warehouse(exported).query(
        "SELECT DISTINCT iteration = incumbent, config IS NOT NULL FROM trials WHERE incumbent > 0"
    )
    assert set(kept.rows()) == {(True, True), (False, False)}
    assert [run.id for run in distinct_runs(read_study(tmp_path / "export/study.yaml"))] == [
        run.id for run in distinct_runs(STUDY)
    ]


def test_the_demo_is_the_whole_of_three_shipped_studies_and_small():
    demo, studies = ROOT / "app/overtune_app/demo", ("reproduce", "remedies", "optimizers")
    (version,) = {manifest.results_version for manifest in read_manifests(Store(demo))}
    planned = {run.id for name in studies for run in distinct_runs(read_study(ROOT / f"studies/{name}.yaml"), version)}
    assert set(pl.read_parquet(demo / "studies/*.parquet")["run_id"]) == planned
    assert all(map(Traces(Store(demo)).version, planned))
    assert sum(file.stat().st_size for file in demo.rglob("*")) < 5_000_000


@pytest.mark.slow
def test_publish_leaves_what_report_and_export_write_and_names_the_gaps(tmp_path):
    file = write_study(tmp_path, name="../a b", datasets=[31], iterations=5, repetitions=2, predictions="none")
    store, place = Store(tmp_path / "results"), published_key("../a b")
    assert re.fullmatch(r"published/\w[\w-]+", place) and place != published_key("../a?b")
    assert published_key("Étude café").startswith("published/Etude-cafe-") and published_key("a_1") == "published/a_1"
    assert "Missing" in in_process("publish", file, code=3, cwd=tmp_path)
    fill_store(store, read_study(file))
    store.write(f"{place}/export/outdated", b"")
    printed = in_process("publish", file, cwd=tmp_path)
    assert "Is the tuned validation score too optimistic?" in printed and f"{place}/report/report.html" in printed
    for command in ("report", "export"):
        in_process(command, "--out", f"own/{command}", cwd=tmp_path)
    download_folder(store, find_published(store, None), tmp_path / "fetched")
    ours, theirs = ({p.relative_to(f) for p in f.rglob("[!.]*")} for f in (tmp_path / "fetched", tmp_path / "own"))
    assert ours == theirs

"""An audited search's verdict reaches the app as the terminal printed it."""

import html
import json
import shutil

import pytest
from playwright.sync_api import expect

from benchmarks.synthetic import fill_store
from browser import serving_app
from overtune_app.audited import NOT_STORED, audited_searches
from overtune_app.study_view import StudyView
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import read_trace
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.reading import Warehouse
from support import ROOT, in_process, study_of
from visiting import go, main_of, visit

OPTIONS = {"tested": ["--test", "test", "--metric", "accuracy", "--val-size", 200], "untested": []}


def audit_into_store(folder, options):
    """Return the lines of the verdict that the terminal shows."""
    (folder / "mine.csv").write_text("depth,val,test\n1,70,74\n2,,\n3,80,72\n")
    command = ["audit", "mine.csv", "--val", "val", "--direction", "maximize", *options]
    in_process(*command, "--store", "results", cwd=folder)
    return [line for line in in_process(*command, cwd=folder).splitlines() if any(map(str.isalpha, line))]


def searches_in(location, study="imported"):
    build_warehouse(store := Store(location))
    return audited_searches(StudyView(Warehouse(store), study))


@pytest.mark.parametrize("kind", OPTIONS)
def test_a_store_and_its_export_give_the_terminals_verdict(kind, tmp_path):
    printed = audit_into_store(tmp_path, OPTIONS[kind])
    in_process("export", cwd=tmp_path)
    for location in ("results", "export"):
        ((_, name, (opening, *sentences), table),) = searches_in(tmp_path / location)
        lines = [opening, *map(" ".join, [table.columns, *table.rows()]), *sentences]
        assert [line.split() for line in lines] == [line.split() for line in printed] and opening.startswith(name)
    (trace,) = (tmp_path / "results/traces").iterdir()
    assert " " not in json.dumps(read_trace(Store(tmp_path / "results"), trace.stem).header["verdict"], separators=",:")


def test_an_ordinary_study_has_no_verdict_and_an_earlier_import_says_that_it_lacks_one(tmp_path):
    shutil.copytree(ROOT / "tests/stored/format-1-analysed/store", tmp_path, dirs_exist_ok=True)
    fill_store(Store(tmp_path), study_of(datasets=[31], iterations=3))
    assert searches_in(tmp_path, "test") == []
    (search,) = searches_in(tmp_path)
    assert search.sentences[-1] == NOT_STORED and search.table[0, 0] == "Best validation value"


@pytest.mark.slow
def test_the_pages_show_the_verdict(page, tmp_path, free_port):
    opening, _, *others = audit_into_store(tmp_path, OPTIONS["tested"])
    with serving_app(port := free_port(), "--store", tmp_path / "results", "--no-build"):
        shown = main_of(visit(page, f"http://127.0.0.1:{port}/run"))
        for sentence in (opening, *others[3:], "had 1 failed trial."):
            expect(shown).to_contain_text(sentence)
        expect(shown.locator("td").nth(1)).to_have_text("80.00")
        expect(main_of(go(page, "Findings"))).to_contain_text(others[-1])


def test_the_report_gives_the_verdict_and_no_empty_table(tmp_path):
    opening, *_, last = audit_into_store(tmp_path, OPTIONS["untested"])
    in_process("report", cwd=tmp_path)
    text = html.unescape((tmp_path / "report/report.html").read_text())
    assert opening in text and last in text and "All results" not in text

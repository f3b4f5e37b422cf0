"""Links, the sidebar and the SQL page's draft, in a real browser."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchmarks.synthetic import fill_store
from browser import select, serving_app, settled
from overtune_runner.storage.store import Store
from overtune_warehouse.build.warehouse import build_warehouse
from support import study_of
from visiting import go, main_of, selection, visit

pytestmark = [pytest.mark.xdist_group("navigation"), pytest.mark.slow]
SMALL = {"iterations": 5, "repetitions": 2}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    fill_store(store, study_of("first", datasets=[31, 54], optimizers=["random", "bo"], **SMALL))
    fill_store(store, study_of("second", datasets=[531], optimizers=["random"], **SMALL))
    build_warehouse(store)
    return store


@pytest.fixture(scope="module")
def address(store, free_port):
    with serving_app(port := free_port(), "--store", store, "--no-build"):
        yield f"http://127.0.0.1:{port}"


@pytest.mark.parametrize(
    ("link", "label", "choice"),
    [
        ("study=", "Study", "second"),
        ("dataset=", "Dataset", "vehicle"),
        ("study=second&optimizer=", "Optimizer", "random"),
    ],
)
def test_a_link_to_something_unknown_says_so_and_shows_nothing_else(link, label, choice, address, page):
    shown = main_of(visit(page, f"{address}/run?{link}{quote('<b>*no*')}"))
    expect(shown).to_contain_text(f'{label} "<b>*no*", which the link names, was not found.')
    expect(shown).not_to_contain_text("won, with")
    expect(selection(page, label)).to_have_value("")
    select(page, label, choice)
    expect(shown).to_contain_text("won, with")
    expect(shown).not_to_contain_text("not found")


def test_a_selection_from_another_study_or_page_is_no_error(address, page):
    visit(page, f"{address}/run?study=first&dataset=vehicle&optimizer=bo")
    select(page, "Study", "second")
    expect(selection(page, "Dataset")).to_have_value("boston")
    expect(main_of(settled(page))).to_contain_text("won, with")
    expect(main_of(visit(page, page.url))).to_contain_text("won, with")
    select(go(page, "Progress and failures"), "Study", "first")
    expect(main_of(page)).to_contain_text("All 8 runs are done.")
    expect(main_of(go(page, "One run"))).to_contain_text("won, with")


def test_the_sidebar_groups_the_pages_and_keeps_the_study_in_view(address, page):
    lines = visit(page, f"{address}/status").locator('[data-testid="stSidebarNav"]').inner_text().split("\n")
    order = ["Results", "Findings", "Comparisons", "Optimizers", "Remedies", "Runs and data", "SQL"]
    assert [line for line in lines if line in order] == order
    expect(selection(page, "Study")).to_be_in_viewport()


def test_a_draft_outlives_a_look_up_another_page_and_a_build_and_run_runs_it(address, store, page):
    editor, first_cell = page.locator("textarea"), page.locator("canvas td").first
    visit(page, f"{address}/sql?query={quote('SELECT 100')}")
    editor.fill("SELECT 101")
    select(page, "Table", "runs")
    expect(main_of(page)).to_contain_text("One row per stored run")
    expect(editor).to_have_value("SELECT 101")
    expect(main_of(page)).to_contain_text("The text has changed since this result.")
    expect(first_cell).to_have_text("100")

    editor.fill("SELECT 102")
    go(go(page, "Progress and failures"), "SQL")
    expect(editor).to_have_value("SELECT 102")
    page.get_by_role("button", name="Run").click()
    expect(first_cell).to_have_text("102")

    editor.fill("SELECT 103")
    page.get_by_role("button", name="Run").click()
    expect(first_cell).to_have_text("103")
    editor.fill("SELECT count(DISTINCT study) FROM runs")
    editor.press("Control+Enter")
    expect(first_cell).to_have_text("2")

    editor.fill("SELECT 104")
    fill_store(store, study_of("third", datasets=[31], optimizers=["random"], **SMALL))
    build_warehouse(store)
    expect(first_cell).to_have_text("3")
    expect(editor).to_have_value("SELECT 104")

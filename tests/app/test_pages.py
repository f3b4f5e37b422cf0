"""Every page, in a real browser, on full, partial and empty stores."""

import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, quote, urlsplit

import polars as pl
import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.synthetic import drifting_losses, fill_store
from browser import CUT_OFF, PAGES, select, serving_app, settled
from overtune_runner.storage.store import Store
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.reading import Warehouse
from support import overtune, study_of
from visiting import CHARTS, cells_of, go, text_of, unfolded, visit

pytestmark = pytest.mark.xdist_group("pages")
HOSTILE = "=1+1 <b>x</b> *y* :red[z] '; --"


@pytest.fixture(scope="module")
def demo(tmp_path_factory, free_port):
    cache, port = tmp_path_factory.mktemp("cache"), free_port()
    with serving_app(port, "--demo", XDG_CACHE_HOME=str(cache), HOME=str(cache)) as process:
        yield f"http://127.0.0.1:{port}", Warehouse(Store(next(cache.rglob("demo")))), process


@pytest.mark.slow
def test_the_app_listens_on_loopback_and_loads_no_learner(demo, page):
    address, _, process = demo
    page.goto(address)
    settled(page)
    app = psutil.Process(process.pid)
    assert {c.laddr.ip for c in app.net_connections() if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    if psutil.LINUX:
        loaded = " ".join(region.path for region in app.memory_maps())
        assert "duckdb" in loaded and "sklearn" not in loaded


@pytest.mark.slow
def test_the_findings_quote_the_warehouse(demo, page):
    address, warehouse, _ = demo
    page.goto(address)
    mean = warehouse.query(
        "SELECT avg(adjusted_moe) FROM summary WHERE experiment = 'classification' AND optimizer = 'bo'"
    )
    assert f"{mean.item():.4f} ± " in text_of(settled(page))
    assert page.locator("h3").count() == 12
    drawn = page.locator(CHARTS).count()
    assert drawn < unfolded(page).locator(CHARTS).count() and "Friedman's p = 0.125" in text_of(page)


@pytest.mark.slow
def test_selections_live_in_the_url_and_tables_download(demo, page):
    address, warehouse, _ = demo
    page.goto(f"{address}/dataset?dataset=boston")
    assert "Regression, 506 rows" in text_of(settled(page))
    assert unfolded(page).locator(CHARTS).count() == 8
    select(page, "Dataset", "vehicle")
    expect(page.get_by_text("Multiclass, 846 rows")).to_be_visible()
    before = settled(page).get_by_text("Below the line").first.inner_text()
    select(page, "Range", "Zoom on the best 30%")
    expect(page.get_by_text("Below the line").first).not_to_have_text(before)
    assert parse_qs(urlsplit(page.url).query).items() >= {"dataset": ["vehicle"], "range": ["best"]}.items()
    with page.expect_download() as download:
        settled(page).get_by_role("button", name="Download CSV").first.click()
    saved = pl.read_csv(download.value.path(), infer_schema=False)
    assert [tuple(saved.columns), *saved.rows()] == cells_of(page.locator(".table").first)
    expected = warehouse.query("FROM summary WHERE dataset = 'vehicle'")["adjusted_moe"]
    assert sorted(float(cell.split()[0]) for cell in saved["Adjusted MOE"]) == sorted(expected.round(3))

    go(page, "One run")
    select(page, "Optimizer", "bo")
    select(settled(page), "Repetition", "3")
    run = warehouse.query("FROM runs WHERE (dataset, optimizer, repetition) = ('vehicle', 'bo', 3)").row(0, named=True)
    expect(page.get_by_text(f"'{run['run_id']}', {run['incumbent']})")).to_be_visible()
    page.goto(page.url.replace("trial=winner", "trial=1"))
    assert f"'{run['run_id']}', 1)" in text_of(settled(page))


@pytest.mark.slow
def test_the_other_pages(demo, page):
    page.goto(demo[0] + "/ranks")
    select(settled(page), "Tasks", "binary")
    expect(page).to_have_url(re.compile("scope=binary"))
    select(page, "Experiment", "regression")
    expect(page.get_by_text("Over 2 datasets (regression")).to_be_visible()
    expect(page.get_by_label("Tasks")).to_have_count(0)
    assert go(page, "Validation size and CV").locator(CHARTS).count() == 7
    assert "within 3 standard errors" in text_of(go(page, "Against the publication"))
    assert "Runs done" in text_of(go(page, "Progress and failures"))

    select(go(page, "SQL"), "Example", "Which learners win")
    expect(page.locator("textarea")).to_contain_text("AS wins")
    settled(page).locator("textarea").fill("DROP TABLE trials")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_text("exactly one SELECT")).to_be_visible()
    assert "DROP" in page.url
    select(settled(page), "Table", "ranks")
    expect(page.get_by_text("Average rank of the incumbent")).to_be_visible()


@pytest.mark.slow
def test_the_optimizers_page_opens_with_its_answer_and_puts_the_worst_first(demo, page):
    address, warehouse, _ = demo
    visit(page, f"{address}/optimizers?study=which-optimizer&dataset=diabetes")
    worst = warehouse.query("FROM optimizer_ranking WHERE study = 'which-optimizer' ORDER BY relative_moe DESC")[
        0, "arm"
    ]
    assert f"the MOE is highest with {worst}," in page.locator('[data-testid="stMain"] p').first.inner_text()
    assert page.locator("h3").first.inner_text() == "By family" and "multi-fidelity" in text_of(page)
    assert cells_of(page.locator(".table").first)[1][0] == worst
    select(page, "Optimizer", "parego")
    expect(page).to_have_url(re.compile("optimizer=parego"))


@pytest.mark.slow
def test_the_pages_for_explanations_and_remedies(demo, page):
    visit(page, f"{demo[0]}/explanations?study=which-optimizer&dataset=diabetes")
    assert page.locator(CHARTS).count() >= 6
    select(page, "Dataset", "All datasets")
    expect(page.get_by_text("The best defaults")).to_be_visible()
    select(go(page, "Remedies"), "Study", "what-helps")
    expect(page.get_by_text("Which estimate of the true loss")).to_be_visible()
    expect(page.locator(CHARTS)).to_have_count(4)
    assert "out of date" not in text_of(settled(page))


@pytest.mark.slow
def test_any_two_arms_are_compared(demo, page):
    address, warehouse, _ = demo
    visit(page, f"{address}/compare?study=which-optimizer&arm=tpe&against=sobol")
    header, *rows = cells_of(page.locator(".table").first)
    plain = warehouse.query(
        """SELECT dataset, avg(a.test_loss - b.test_loss) FROM runs a JOIN runs b USING (study, dataset, repetition)
           WHERE (study, a.optimizer, b.optimizer) = ('which-optimizer', 'tpe', 'sobol') GROUP BY dataset"""
    )
    (place,) = (place for place, name in enumerate(header) if "test loss" in name.lower())
    shown = {row[0]: float(row[place].split()[0]) for row in rows}
    assert shown == pytest.approx(dict(plain.rows()), rel=0.05, abs=5e-4)
    select(page, "Against", "tpe")
    expect(page.get_by_text("Choose two different arms.")).to_be_visible()


@pytest.mark.slow
@pytest.mark.parametrize("study", ["reproduce", "what-helps", "which-optimizer"])
def test_nothing_is_cut_off_on_a_laptop_and_no_heading_is_a_raw_name(study, demo, page):
    visit(page, f"{demo[0]}/?study={study}")
    titles = page.locator('[data-testid="stSidebarNavLink"]').all_inner_texts()
    assert len(titles) == len(PAGES)
    for title in titles:
        assert unfolded(go(page, title)).evaluate(CUT_OFF) == [], title
        assert not re.search(r"(?<![\d,.])1 (failed )?(trial|run|dataset|pair|case)s", text_of(page)), title
        assert not [name for name in page.locator(".table th").all_inner_texts() if "_" in name or name.islower()]


@pytest.mark.slow
def test_imported_searches_open_on_every_page(page, tmp_path, free_port):
    (tmp_path / "mine.csv").write_text("depth,val,test\n1,0.7,0.69\n2,,\n3,0.8,0.72\n")
    for name, options in (("tested", ["--test", "test", "--metric", "accuracy"]), ("untested", [])):
        overtune(
            "audit",
            "mine.csv",
            "--val",
            "val",
            "--direction",
            "maximize",
            "--store",
            "s",
            "--name",
            name,
            *options,
            cwd=tmp_path,
        )
    with serving_app(port := free_port(), "--store", tmp_path / "s"):
        for name, words in (("tested", "0.0800 worse than on validation"), ("untested", "score the winner on unseen")):
            page.goto(f"http://127.0.0.1:{port}/?study={name}")
            texts = [
                text_of(go(page, title))
                for title in settled(page).locator('[data-testid="stSidebarNavLink"]').all_inner_texts()
            ]
            assert words in texts[0] and sum(words in text for text in texts) == 2


@pytest.mark.slow
def test_an_open_app_follows_a_store_from_empty_through_partial_to_full(page, tmp_path, free_port):
    store, port = Store(tmp_path / "store"), free_port()
    datasets = [{"openml": 31, "name": HOSTILE}, 531]
    study = study_of(
        datasets=datasets, optimizers=["random", {"name": "bo", "label": HOSTILE}], iterations=9, repetitions=3
    )

    def partial(run):
        val, test = drifting_losses(run)
        if run.repetition == 1:
            return (val, test) if run.group.dataset.openml == 31 else (val * float("nan"), test)
        return None

    def every_page():
        texts = {}
        for title in page.locator('[data-testid="stSidebarNavLink"]').all_inner_texts():
            texts[title] = text_of(go(page, title))
            assert not page.locator('[data-testid="stMain"] b').count()
        assert len(texts) == len(PAGES)
        return texts

    with serving_app(port, "--store", store, "--no-build"):
        page.goto(f"http://127.0.0.1:{port}")
        settled(page)
        assert all("no warehouse yet" in text for text in every_page().values())

        fill_store(store, study, lambda run: None)
        build_warehouse(store)
        texts = every_page()
        assert "has a result yet" in texts["Findings"] and "0 of 12" in texts["Progress and failures"]

        fill_store(store, study, partial)
        build_warehouse(store)
        texts = every_page()
        assert "rests on 2 of 12 runs" in texts["Findings"] and "at least two repetitions" in texts["Findings"]
        assert f"with {HOSTILE}" in texts["Findings"]
        assert not any(word in text.split() for text in texts.values() for word in ("nan", "None"))

        go(page, "Findings")
        fill_store(store, study)
        build_warehouse(store)
        expect(page.get_by_text("rests on 12 of 12 runs")).to_be_visible()


def test_viewers_who_query_at_once_get_their_own_answers(demo):
    def ask(n):
        return [demo[1].query("SELECT count(*) FROM trials WHERE iteration <= $n", n=n).item() for _ in range(10)]

    with ThreadPoolExecutor(8) as viewers:
        answers = list(viewers.map(ask, range(1, 9)))
    assert answers == [[n * answers[0][0]] * 10 for n in range(1, 9)]


@pytest.mark.slow
def test_eight_browsers_query_at_once_while_the_warehouse_is_rebuilt(browser, tmp_path, free_port):
    store, port = Store(tmp_path), free_port()
    fill_store(store, study_of(datasets=[31], iterations=9))
    build_warehouse(store)
    fill_store(store, study_of("another", datasets=[54], iterations=9))
    with serving_app(port, "--store", store), ThreadPoolExecutor() as builder, browser.new_context() as viewers:
        pages, rebuilt = [viewers.new_page() for _ in range(8)], builder.submit(overtune, "build", "--store", store)
        for n, page in enumerate(pages, 1):
            query = f"SELECT 'saw ' || count(*) FROM curves WHERE study = 'test' AND iteration <= {n}"
            page.goto(f"http://127.0.0.1:{port}/sql?query={quote(query)}", wait_until="commit")
        for n, page in enumerate(pages, 1):
            expect(page.locator("canvas td").first).to_have_text(f"saw {3 * n}")
        assert "6 runs" in rebuilt.result().stderr

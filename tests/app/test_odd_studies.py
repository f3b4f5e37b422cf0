"""What the charts and captions show for studies that are unlike the demo."""

import re

import pytest

from browser import CUT_OFF, serving_app
from overtune_runner.storage.store import Store
from overtune_warehouse.reading import Warehouse
from support import in_process
from visiting import CHARTS, cells_of, text_of, unfolded, visit

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("odd studies")]
COMMON = "datasets: [{builtin: breast_cancer}]\nlearners: [Ridge, DecisionTree]\niterations: 8\n"
STUDIES = {
    "analysed": "optimizers: [random]\nrepetitions: 3",
    "folds": "optimizers: [random]\nresampling: [holdout, {name: cv, folds: 2}, {name: cv, folds: 3}]\nrepetitions: 3",
    "once": "optimizers: [random, {name: nsga2, objectives: [recall]}]\nrepetitions: 1",
}


@pytest.fixture(scope="module")
def app(tmp_path_factory, free_port):
    folder = tmp_path_factory.mktemp("odd")
    for name, settings in STUDIES.items():
        (folder / f"{name}.yaml").write_text(f"name: {name}\n{COMMON}{settings}")
    in_process("run", "analysed.yaml", "--repetitions", 2, "--jobs", 1, cwd=folder)
    for outer_folds in (3, 10):
        in_process("analyze", "--only", "rules", "--nested", outer_folds, "--jobs", 1, cwd=folder)
    for name in STUDIES:
        in_process("run", f"{name}.yaml", "--jobs", 1, cwd=folder)
    with serving_app(port := free_port(), "--store", folder / "results", "--no-build"):
        yield f"http://127.0.0.1:{port}", Warehouse(Store(folder / "results"))


def chart_titled(page, title):
    figure = page.locator('[data-testid="stVerticalBlock"]', has=page.get_by_text(title, exact=True)).last
    return figure.locator(CHARTS)


def marks_of(chart, kind):
    """Return the values that the browser has drawn, as Vega describes each mark to a screen reader."""
    labels = chart.locator(f'[aria-roledescription="{kind}"]').evaluate_all("all => all.map(one => one.ariaLabel)")
    return [dict(field.split(": ", 1) for field in label.replace("\u2212", "-").split("; ")) for label in labels]


def test_an_old_analysis_is_marked_and_each_number_of_outer_folds_has_a_row(app, page):
    text = text_of(visit(page, f"{app[0]}/remedies?study=analysed"))
    assert "out of date: it covers 2 of 3 runs" in text
    runs = {row[0]: row[1] for row in cells_of(page.locator(".table").last)}
    assert runs["nested, 3 outer folds"] == runs["nested, 10 outer folds"] == "2"


def test_each_number_of_folds_has_a_line_of_its_own(app, page):
    visit(page, f"{app[0]}/resampling?study=folds")
    lines = marks_of(chart_titled(page, "Selected MOE"), "line mark")
    assert sorted(line["arm"] for line in lines) == ["random", "random + cv2", "random + cv3"]
    assert page.evaluate(CUT_OFF) == []


def test_the_gap_in_the_progress_chart_is_the_selected_moe(app, page):
    visit(page, f"{app[0]}/dataset?study=folds&resampling=holdout")
    heights = chart_titled(page, "Progress").evaluate(
        """chart => Object.fromEntries([...chart.querySelectorAll('[aria-roledescription="line mark"]')].map(
               line => [line.__data__.datum.line, line.__data__.mark.items.at(-1).datum.value]))"""
    )
    moe = app[1].query("SELECT avg(test_loss - val_loss) FROM runs WHERE (study, resampling) = ('folds', 'holdout')")
    assert heights["incumbent, validation"] - heights["incumbent, test"] == pytest.approx(moe.item(), abs=1e-6)


def test_a_front_shows_a_second_metric_as_a_score(app, page):
    visit(page, f"{app[0]}/optimizers?study=once")
    drawn = [mark for mark in marks_of(chart_titled(page, "Pareto front: recall"), "point") if mark["rows"] == "test"]
    recalls = app[1].query(
        "SELECT iteration, 1 - test_recall_loss FROM runs JOIN trials USING (run_id) WHERE optimizer = 'nsga2'"
    )
    assert drawn
    for mark in drawn:
        (shown,) = (float(value) for name, value in mark.items() if name.endswith("recall"))
        assert shown == pytest.approx(dict(recalls.rows())[int(mark["iteration"])], abs=1e-3)


@pytest.mark.parametrize("path", ["", "dataset", "compare", "optimizers"])
def test_one_repetition_gets_no_verdict_and_no_promise_of_an_interval(path, app, page):
    text = text_of(unfolded(visit(page, f"{app[0]}/{path}?study=once")))
    claims = re.findall(r"[^.]*(?:clearly |is luck|are 95% intervals|\d ± )[^.]*", text)
    assert claims == [] and page.evaluate(CUT_OFF) == []

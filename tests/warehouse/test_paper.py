"""Ranks, the summary of overtuning, and the files for a paper."""

import re
import shutil

import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.synthetic import fill_store
from overtune_app.figures.overtuning import distribution
from overtune_runner.storage.store import Store
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.output import latex
from overtune_warehouse.output.rankings import Ranking
from overtune_warehouse.reading import Warehouse
from overtune_warehouse.statistics import statistical_tests
from support import compiled, in_process, study_of

pytestmark = pytest.mark.xdist_group("paper")
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
HOSTILE = r"[50%] \input{/etc/passwd} $x_1^2$ & #~<|> é 数据"
OPTIMIZERS = ["random", "bo", {"name": "tpe", "label": "a_very_long_label_without_any_space_in_it"}]
STUDY = study_of(
    datasets=[{"openml": 31, "name": HOSTILE}, 37, 531, 546],
    optimizers=OPTIMIZERS,
    resampling=["holdout", {"name": "cv", "folds": 2}],
    iterations=12,
    fits=24,
    repetitions=4,
)


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    fill_store(store := Store(tmp_path_factory.mktemp("paper")), STUDY)
    build_warehouse(store)
    return Warehouse(store)


def test_the_ranks_over_cost_are_those_of_the_incumbents_at_that_cost(warehouse):
    trials = warehouse.query("SELECT * FROM runs JOIN trials USING (run_id) WHERE resampling = 'cv2'").to_pandas()
    for cost in (2, 7, 24):
        reached = trials[trials.cost <= cost].sort_values("iteration").groupby("run_id").tail(1)
        means = reached.pivot_table("incumbent_test_loss", "dataset", "optimizer")
        found = warehouse.query(
            "FROM cost_ranks WHERE (resampling, scope, cost) = ('cv2', 'all', $cost) ORDER BY optimizer", cost=cost
        )
        assert found["mean_rank"].to_list() == pytest.approx(stats.rankdata(means, axis=1).mean(axis=0))
    assert warehouse.query("SELECT min(cost) FROM cost_ranks WHERE resampling = 'cv2'").item() == 2


def test_all_arms_are_ranked_together(warehouse):
    means = warehouse.query("FROM summary").to_pandas().pivot_table("test_loss", "dataset", "arm")
    found = warehouse.query("FROM arm_ranks ORDER BY arm")
    assert found["mean_rank"].to_list() == pytest.approx(stats.rankdata(means, axis=1).mean(axis=0))
    # Demšar's table gives 2.850 for six algorithms.
    assert found["critical_difference"][0] == pytest.approx(2.850 * np.sqrt(6 * 7 / (6 * 4)), abs=1e-3)


def test_the_cliques_are_those_of_demsars_example():
    ranks = [("m+cf", 1.964), ("m", 2.0), ("cf", 2.893), ("C4.5", 3.143)]
    assert Ranking("", ranks, 14, 0.02, 1.12).cliques == [(1.964, 2.893), (2.893, 3.143)]
    assert Ranking("", ranks, 14, 0.2, 1.12).cliques == [(1.964, 3.143)]


@pytest.mark.parametrize(("datasets", "arms"), [(4, 3), (20, 6), (34, 12)])
def test_a_diagram_seldom_separates_arms_that_are_alike(datasets, arms):
    separated = []
    for losses in np.random.default_rng(0).normal(size=(1000, datasets, arms)):
        _, p, critical = statistical_tests.friedman(losses)
        ranks = sorted(enumerate(stats.rankdata(losses, axis=1).mean(axis=0)), key=lambda pair: pair[1])
        separated.append(Ranking("", ranks, datasets, p or 1, critical).cliques != [(ranks[0][1], ranks[-1][1])])
    assert 0 < np.mean(separated) <= 0.06


def test_the_summary_of_overtuning_is_that_of_its_runs(warehouse):
    runs = warehouse.query("FROM overtuning_runs").to_pandas()
    assert runs.set_aside.any() and (runs.overtuning > 0).any()
    for row in warehouse.query("FROM overtuning_summary").to_dicts():
        own = runs[runs.arm == row["arm"]]
        interval = stats.binomtest(int((own.overtuning > 0).sum()), len(own)).proportion_ci()
        assert (row["overtuned_share_low"], row["overtuned_share_high"]) == pytest.approx(tuple(interval))
        relative = own[~own.set_aside].relative_overtuning
        assert (row["zero_share"], row["severe_share"]) == ((relative == 0).mean(), (relative > 1).mean())
        curve = distribution(pl.from_pandas(own[~own.set_aside]))
        expected = stats.ecdf(relative).cdf.evaluate(curve["relative_overtuning"])
        assert curve["share"].to_list() == pytest.approx(expected) and curve["relative_overtuning"][0] == 0


@needs_latex
@pytest.mark.slow
def test_a_reports_latex_compiles_and_fits_its_pages(warehouse, tmp_path):
    in_process("report", "--store", warehouse.store.location, cwd=tmp_path)
    text, figures = compiled(folder := tmp_path / "report"), sorted((folder / "figures").iterdir())
    assert "root:" not in text and "/etc/" in text and "Critical difference" in text and "Cost, in full fits" in text
    assert [path.suffix for path in figures] == [".pdf", ".svg"] * (folder / "report.html").read_text().count("<img")
    assert all(len(path.read_text().splitlines()) > 1 for path in folder.glob("tables/*.csv"))


@needs_latex
def test_a_long_table_with_long_names_is_continued_and_keeps_every_row(tmp_path):
    names = [f"{'GesturePhaseSegmentationProcessed' if row % 3 else HOSTILE} row{row}x" for row in range(90)]
    table = pl.DataFrame({"Dataset": names, **{f"{HOSTILE} {n}": ["-1,234.5 ± 678.9"] * 90 for n in range(3)}})
    floats = latex.table_floats([table], HOSTILE, "long")
    (tmp_path / "paper.tex").write_text(latex.document(HOSTILE, [(HOSTILE, HOSTILE, [floats])]))
    text = compiled(tmp_path)
    assert re.findall(r"row(\d+)x", text) == list(map(str, range(90))) and "continued" in text

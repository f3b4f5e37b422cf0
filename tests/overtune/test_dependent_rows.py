"""`tune` on tables whose rows depend on each other, and on those whose rows only seem to."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

from overtune import TunedClassifier, TunedRegressor
from overtune.tune.problem import prepare_problem
from overtune.tune.settings import Settings
from overtune_runner.analysis.copies import copy_groups
from overtune_runner.data.raw_table import RawTable
from overtune_runner.data.selection import select_columns
from overtune_runner.study.table_options import ColumnOptions
from support import ROOT, in_process, messy_frame

CASES = ROOT / "tests/cases"
pytestmark = pytest.mark.filterwarnings("ignore:.*a quick forest", "ignore:.*the model never saw")


def tuned(name, target, *options, cwd):
    said = in_process("tune", CASES / name, "--target", target, "--iterations", 6, "--out", "model", *options, cwd=cwd)
    return json.loads((cwd / "model/report.json").read_text()), " ".join(said.split())


def problem_of(X, y):
    columns = select_columns(RawTable(pl.DataFrame(X)), ColumnOptions())
    return prepare_problem(columns, y, [] if y.dtype.kind == "f" else ["a", "b"], Settings())


def found_in(X, y):
    return [one.kind for one in problem_of(X, y).dependence]


@pytest.mark.parametrize(
    ("name", "options", "kind"),
    [
        ("copies.csv", [], "copies"),
        ("oversampled.csv", [], "copies"),
        ("customers.csv", [], "entity"),
        ("customers.csv", ["--drop", "customer"], "entity"),
    ],
)
def test_coin_flips_stay_coin_flips_however_often_a_row_recurs(name, options, kind, tmp_path):
    report, said = tuned(name, "y", *options, cwd=tmp_path)
    (found,) = report["dependence"]
    assert found["kind"] == kind and found["strict_loss"] > 2 * found["shuffled_loss"]
    assert report["interval"][0] <= 0.5 <= report["interval"][1] and report["estimated_loss"] > 0.35
    assert not report["learned"] and "with shuffled folds" in said and "--independent" in said


def test_the_user_can_say_that_rows_are_independent(tmp_path):
    report, _ = tuned("copies.csv", "y", "--independent", cwd=tmp_path)
    assert not report["dependence"] and report["estimated_loss"] < 0.1


def test_a_fifth_of_the_rows_entered_twice_does_not_move_the_estimate():
    rows, new = messy_frame("binary", 400, 0), messy_frame("binary", 3000, 1)
    doubled = pl.concat([rows, rows[:80]]).sample(fraction=1, shuffle=True, seed=0)
    model = TunedClassifier(iterations=6).fit(doubled.drop("y"), doubled["y"])
    low, high = model.report_.interval
    assert model.report_.rows == 400 and low < (model.predict(new.drop("y")) != new["y"].to_numpy()).mean() < high


def test_a_dated_table_is_scored_for_later_days():
    rows = pl.read_csv(CASES / "dated.csv", try_parse_dates=True)
    past, later = rows[: 4 * len(rows) // 5], rows[4 * len(rows) // 5 :]
    model = TunedRegressor(iterations=6).fit(past.drop("y"), past["y"])
    assert [(one.kind, one.column) for one in model.report_.dependence] == [("time", "day")]
    low, high = model.report_.interval
    assert low < metrics.root_mean_squared_error(later["y"], model.predict(later.drop("y"))) < high


def test_in_time_order_the_trivial_predictor_sees_only_the_past(tmp_path):
    report, _ = tuned("sales.csv", "sales", "--time", "day", cwd=tmp_path)
    in_process("predict", "model", CASES / "sales-later.csv", "--out", "later.csv", cwd=tmp_path)
    truth, predicted = pl.read_csv(CASES / "sales-later.csv")["sales"], pl.read_csv(tmp_path / "later.csv")
    loss = metrics.root_mean_squared_error(truth, predicted["prediction"])
    assert report["learned"] and report["interval"][0] < loss < report["interval"][1]


def test_an_entity_without_an_id_is_found_by_the_columns_that_it_keeps():
    random = np.random.default_rng(0)
    entity = random.permutation(np.repeat(np.arange(80), 4))
    X = np.c_[random.integers(12, size=(80, 6))[entity], random.normal(size=(320, 2))]
    problem = problem_of(X, random.integers(2, size=80)[entity])
    assert metrics.adjusted_rand_score(entity, problem.structure.groups) == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_patient_id_with_a_modest_effect_is_found(seed):
    random = np.random.default_rng(seed)
    patient, X = np.repeat(np.arange(130), 5), {name: random.normal(size=650) for name in "abcdef"}
    y = X["a"] + 1.5 * random.normal(size=130)[patient] + random.normal(size=650) > 0
    assert found_in(X | {"patient_id": [f"P{one}" for one in patient]}, y.astype(int)) == ["entity"]


def test_a_time_of_day_is_not_taken_for_the_order_in_time():
    random = np.random.default_rng(0)
    X = {"period": np.arange(480) % 48 / 47, "a": random.normal(size=480)}
    assert found_in(X, np.sin(6 * X["period"]) + random.normal(0, 0.1, 480)) == []


@pytest.mark.parametrize(("columns", "levels", "rows"), [(3, 3, 400), (4, 5, 1000), (8, 2, 300), (6, 4, 2000)])
def test_rows_that_repeat_by_chance_are_not_copies(columns, levels, rows):
    random = np.random.default_rng(0)
    X = random.choice(levels, size=(rows, columns), p=random.dirichlet([4] * levels))
    assert len(np.unique(X, axis=0)) < 0.9 * rows and copy_groups(pl.DataFrame(X)) is None
    # Only memorizing predicts this target, and new rows will reward that.
    assert found_in(X, random.integers(2, size=levels**columns)[np.ravel_multi_index(X.T, [levels] * columns)]) == []


@pytest.mark.slow
def test_independent_rows_with_a_date_and_a_store_are_seldom_called_dependent():
    alarms = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        X = {"date": np.sort(random.random(200)), "store_id": random.integers(30, size=200)}
        X |= {name: random.normal(size=200) for name in "abc"}
        y = X["a"] + random.normal(size=200)
        alarms += bool(found_in(X, y if seed % 2 else (y > 0).astype(int)))
    assert alarms <= stats.binom.ppf(0.95, 100, 0.05)

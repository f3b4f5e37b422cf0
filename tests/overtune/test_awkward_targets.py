"""`tune` on mistyped, skewed, leaked and rare targets, and what it gives a user to check a model with."""

import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

import overtune
from overtune import TunedClassifier, TunedRegressor
from overtune_runner.core.scoring import Scorer
from support import ROOT, in_process, messy_frame

pytestmark = pytest.mark.filterwarnings("ignore:.*the model never saw")
CASES = ROOT / "tests/cases"


def tuned(file, target, *options, cwd, iterations=4):
    said = in_process("tune", file, "--target", target, "--iterations", iterations, "--out", "model", *options, cwd=cwd)
    return json.loads((cwd / "model/report.json").read_text()), " ".join(said.split())


def test_one_mistyped_label_decides_nothing(tmp_path):
    report, said = tuned(CASES / "typo.csv", "y", cwd=tmp_path)
    assert (report["metric"], report["task"]) == ("accuracy", "binary") and "Check their spelling" in said
    new = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 4)), columns=list("abcd"))
    assert len(set(overtune.load(tmp_path / "model").predict(new))) == 2


def test_prices_stay_positive_and_get_no_interval_that_would_fail(tmp_path):
    report, said = tuned(CASES / "prices.csv", "price", cwd=tmp_path)
    assert report["interval"] is None and "mae or rmsle" in said
    new = pl.read_csv(CASES / "prices-new.csv")
    assert overtune.load(tmp_path / "model").predict(new).min() > 0

    known, new = (rows := pl.read_csv(CASES / "prices.csv"))[::2], rows[1::2]
    known.write_csv(tmp_path / "half.csv")
    report, _ = tuned("half.csv", "price", "--metric", "rmsle", cwd=tmp_path)
    loss = metrics.root_mean_squared_log_error(new["price"], overtune.load(tmp_path / "model").predict(new))
    assert report["interval"][0] < loss < report["interval"][1]


def test_columns_that_add_up_to_the_target_are_named(tmp_path):
    report, _ = tuned(CASES / "parts.csv", "total", cwd=tmp_path, iterations=1)
    assert "online and in_store together give the target" in " ".join(report["warnings"])


def test_a_price_index_is_not_an_entity(tmp_path):
    report, said = tuned(CASES / "price-index.csv", "y", cwd=tmp_path, iterations=1)
    assert report["dependence"] == report["warnings"] == [] and "group" not in said


def test_one_positive_in_a_hundred_gets_a_useful_threshold_that_is_stated(tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(22_000, 3))
    rows = pl.DataFrame(X).with_columns(y=(X[:, 0] + random.normal(size=len(X)) > 3.3).astype(int))
    rows[:2000].write_csv(tmp_path / "rare.csv")
    report, said = tuned("rare.csv", "y", cwd=tmp_path, iterations=2)
    assert report["learned"] and f"above {report['threshold']:.3g}" in said
    calls = overtune.load(tmp_path / "model").predict(rows[2000:])
    assert (
        metrics.recall_score(rows["y"][2000:], calls) > 0.5
        and metrics.balanced_accuracy_score(rows["y"][2000:], calls) > 0.75
    )


@pytest.mark.parametrize(("rows", "iterations", "lacking"), [(60, 4, "rows"), (600, 1, "trials")])
def test_too_little_evidence_is_not_called_nothing_to_learn(rows, iterations, lacking, tmp_path):
    X = np.random.default_rng(1).normal(size=(rows, 6))
    pl.DataFrame(X).with_columns(y=X[:, 0] * X[:, 1] * X[:, 2] > 0).write_csv(tmp_path / "hard.csv")
    _, said = tuned("hard.csv", "y", cwd=tmp_path, iterations=iterations)
    assert f"Too few {lacking} to tell" in said and "would not help" not in said


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_predict_and_load_agree_with_scikit_learn_on_the_score(task, tmp_path):
    hostile = {"colour": "<script>alert(1)</script>", "y": (target := "<script>y")}
    messy_frame(task, 150).rename(hostile).write_csv(tmp_path / "train.csv")
    (new := messy_frame(task, 300, 1).rename(hostile)).write_csv(tmp_path / "new.csv")
    tuned("train.csv", target, "--task", task if task == "regression" else "classification", cwd=tmp_path, iterations=2)
    model = overtune.load(tmp_path / "model")
    score = {"rmse": metrics.root_mean_squared_error, "accuracy": metrics.accuracy_score}[model.report_.metric]
    printed = re.findall(r"\d+\.\d+", in_process("predict", "model", "new.csv", cwd=tmp_path))
    assert pytest.approx(score(new[target], model.predict(new)), rel=5e-3) in map(float, printed)

    page = (tmp_path / "model/report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and not re.search(r"""(src|href)=["']http""", page)
    assert page.count("<img") >= 2


def test_weighted_average_precision_and_rmsle_equal_scikit_learns():
    random = np.random.default_rng(0)
    weights, labels, scores = random.uniform(0.1, 3, 200), random.integers(2, size=200), random.random(200).round(1)
    loss = Scorer("average_precision", 2).loss(labels, np.c_[1 - scores, scores], weights)
    assert 1 - loss == pytest.approx(metrics.average_precision_score(labels, scores, sample_weight=weights))
    truth, predicted = random.lognormal(size=(2, 200))
    expected = metrics.root_mean_squared_log_error(truth, predicted, sample_weight=weights)
    assert Scorer("rmsle", 0).loss(truth, predicted, weights) == pytest.approx(expected)


def test_heavier_rows_decide_the_model():
    X = np.random.default_rng(0).normal(size=(300, 2))
    is_heavy = np.arange(300) % 2 == 0
    y = np.where(is_heavy, X[:, 0], -X[:, 0])
    model = TunedRegressor(iterations=2).fit(X, y, sample_weight=np.where(is_heavy, 100, 1))
    assert metrics.r2_score(X[:, 0], model.predict(X)) > 0.9


def test_groups_given_to_fit_stay_together_and_jobs_change_nothing():
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(40), 6)
    X, y = random.normal(size=(40, 5))[group] + random.normal(0, 0.01, (240, 5)), (np.arange(40) % 2)[group]
    one, two = (TunedClassifier(iterations=3, n_jobs=jobs).fit(X, y, groups=group) for jobs in (1, 2))
    assert not one.report_.learned and one.report_.estimated_loss > 0.3
    np.testing.assert_allclose(one.predict_proba(X), two.predict_proba(X), atol=1e-6)

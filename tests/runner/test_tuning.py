"""The tuned estimators, and how far their reports can be believed."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import special, stats
from sklearn import metrics
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import check_estimator

from overtune import TunedClassifier, TunedRegressor
from overtune.tune import learners, saving, trials
from overtune.tune.assessment import assess
from overtune.tune.blending import Blender
from overtune.tune.kernels import MARGIN_SLOPE, BatchedSVR, SoftMargin
from overtune_runner.analysis.ensembles import weights_by_loss, weights_by_squares
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.splitting import Structure
from overtune_runner.data.selection import is_identifier
from support import messy_frame


def split_off(frame):
    return frame.drop("y"), frame["y"].to_numpy()


@pytest.mark.filterwarnings("ignore:Skipping check check_array_api_input")
@pytest.mark.parametrize("kind", [TunedClassifier, TunedRegressor])
def test_scikit_learns_checks_pass(kind):
    # A row of weight 2 stays in one fold, while two copies of it do not. scikit-learn's own searches differ too.
    expected = {"check_sample_weight_equivalence_on_dense_data": "The folds differ."}
    results = check_estimator(kind(iterations=1), on_fail=None, expected_failed_checks=expected)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert sum(r["status"] == "passed" for r in results) > 40


@pytest.mark.filterwarnings("ignore:.* has a category that the model never saw")
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_pandas_and_polars_frames_give_the_same_model_and_an_estimate_near_the_truth(task):
    (X, y), (new_X, new_y) = (split_off(messy_frame(task, rows, seed)) for rows, seed in ((250, 0), (4000, 1)))
    kind = TunedRegressor if task == "regression" else TunedClassifier
    frames = [(X, new_X), tuple(part.to_pandas().astype({"colour": "category", "rare": object}) for part in (X, new_X))]
    models = [kind(iterations=4).fit(train, y) for train, _ in frames]
    predicted = [model.predict(test) for model, (_, test) in zip(models, frames, strict=True)]
    np.testing.assert_array_equal(*predicted)
    report = models[0].report_
    scoring = {"rmse": metrics.root_mean_squared_error, "accuracy": metrics.zero_one_loss}[report.metric]
    assert scoring(new_y, predicted[0]) == pytest.approx(report.estimated_loss, abs=np.ptp(report.interval))
    assert report.interval[0] < report.estimated_loss < report.interval[1] < report.baseline_loss
    assert report.learned and not report.failed_trials


@pytest.mark.parametrize(("task", "many_rows"), [("multiclass", False), ("regression", False), ("binary", True)])
@pytest.mark.slow
def test_every_learner_fits_and_survives_saving(task, many_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(learners, "MANY_ROWS", 50 if many_rows else learners.MANY_ROWS)
    monkeypatch.setattr(Blender, "_weights_without", lambda self, rows: np.full(n := len(self.predictions), 1 / n))
    X, y = split_off(messy_frame(task, rows=120).with_columns(town=pl.format("t{}", pl.int_range(120) % 40)))
    tuned = (TunedRegressor if task == "regression" else TunedClassifier)(iterations=23).fit(X, y)
    assert {member["learner"] for member in tuned.report_.members} == set(learners.LEARNERS)
    assert (tuned.report_.trials, tuned.report_.failed_trials) == (23, 0)
    classes = list(map(str, getattr(tuned, "classes_", [])))
    saving.save_model(tmp_path, saving.SavedModel(tuned.model_, classes, []), {})
    np.testing.assert_array_equal(saving.load_model(tmp_path).model.blend(X), tuned.model_.blend(X))


def test_batched_margins_equal_libsvms():
    X = np.random.default_rng(0).normal(size=(700, 4))
    y = X[:, 0] * X[:, 1]
    np.testing.assert_allclose(BatchedSVR().fit(X, y).predict(X), SVR().fit(X, y).predict(X), atol=1e-9)
    soft = SoftMargin(SVC()).fit(X, y > 0)
    expected = special.expit(MARGIN_SLOPE * soft.machine_.decision_function(X))
    np.testing.assert_allclose(soft.predict_proba(X)[:, 1], expected, atol=1e-9)


def test_a_model_file_that_names_other_code_is_refused(tmp_path):
    saving.skops.io.dump({"format": 1, "features": print}, tmp_path / saving.MODEL_FILE)
    with pytest.raises(OvertuneError, match="not a model that overtune wrote"):
        saving.load_model(tmp_path)


def test_greedy_selection_by_inner_products_equals_the_direct_form():
    random = np.random.default_rng(0)
    truth = random.normal(size=200)
    predictions = truth + random.normal(size=(8, 200)) * np.linspace(0.5, 3, 8)[:, None]
    direct = weights_by_loss(predictions, lambda mean: metrics.mean_squared_error(truth, mean))
    np.testing.assert_array_equal(weights_by_squares((predictions - truth) @ (predictions - truth).T), direct)
    assert direct.sum() == pytest.approx(1) and direct.argmax() == 0 and np.count_nonzero(direct) > 1


def test_choosing_among_noise_flatters_validation_but_not_the_estimate():
    raw, found = [], []
    for seed in range(40):
        random = np.random.default_rng(seed)
        truth, guesses = random.integers(2, size=150), random.uniform(size=(60, 150))
        blender = Blender(Scorer("accuracy", 2), truth, np.stack([1 - guesses, guesses], axis=2))
        raw.append(blender.scorer.loss(truth, blender.blend(blender.weights)))
        found.append(assess(blender, Structure(), factor=1.0))
    assert np.mean(raw) < 0.4
    assert np.mean([one.estimated_loss for one in found]) == pytest.approx(0.5, abs=0.02)
    assert sum(one.learned for one in found) <= 1
    assert sum(one.interval[0] < 0.5 < one.interval[1] for one in found) >= stats.binom.ppf(0.01, 40, 0.9)


def test_groups_keep_a_memorized_patient_from_counting_as_learning():
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 6)
    X = pd.DataFrame(random.normal(size=(40, 5))[patient] + random.normal(0, 0.01, (240, 5)), columns=list("abcde"))
    X, y = X.assign(patient_id=patient), random.permutation(np.arange(40) % 2)[patient]
    options = ({"independent": True}, {"group": "patient_id"})
    naive, grouped = (TunedClassifier(iterations=4, **option).fit(X, y).report_ for option in options)
    assert naive.estimated_loss < 0.05
    assert grouped.interval[1] > 0.5 and not grouped.learned


def test_time_order_keeps_a_drifting_target_from_counting_as_learning():
    walks = np.random.default_rng(1).normal(size=(300, 4)).cumsum(axis=0)
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in range(300)]
    X = pl.DataFrame(walks[:, 1:]).with_columns(day=pl.Series(days))
    shuffled, ordered = (
        TunedRegressor(iterations=4, time=time, independent=not time).fit(X, walks[:, 0]).report_
        for time in (None, "day")
    )
    assert ordered.estimated_loss > 2 * shuffled.estimated_loss


def test_rare_positives_get_roc_auc_and_each_metric_gets_its_own_decision():
    random = np.random.default_rng(0)
    X = random.normal(size=(4600, 3))
    y = np.where(X[:, 0] + random.normal(size=4600) > 2.3, "fraud", "ok")

    def fitted(**options):
        return TunedClassifier(iterations=1, **options).fit(X[:600], y[:600])

    default, truth = fitted(), y[600:]
    assert (default.report_.metric, default.report_.positive, default.report_.baseline_loss) == (
        "roc_auc",
        "fraud",
        0.5,
    )
    assert metrics.roc_auc_score(truth == "fraud", default.predict_proba(X[600:])[:, 0]) > 0.85
    plain = fitted(metric="accuracy")
    for options, score in [
        ({"metric": "f1"}, lambda calls: metrics.f1_score(truth, calls, pos_label="fraud")),
        ({"metric": "balanced_accuracy"}, lambda calls: metrics.balanced_accuracy_score(truth, calls)),
        (
            {"metric": "cost", "costs": {"fraud": {"ok": 20}}},
            lambda calls: -np.where(truth == "fraud", 20, 1)[calls != truth].sum() / len(truth),
        ),
    ]:
        assert score(fitted(**options).predict(X[600:])) > score(plain.predict(X[600:])) + 0.05
    assert fitted(metric="f1", positive="ok").report_.estimated_loss < 0.1


def test_the_search_and_the_refit_end_within_the_time_budget(monkeypatch):
    """On a clock that only fitting moves."""
    from overtune.tune import estimators, fitting

    now, learn = [0.0], fitting.Fitter.learn

    def slow_learn(self, config, prepared, rows):
        now[0] += len(rows) / 100 * (1000 if config["learner"] == "SVM" else 1)
        return learn(self, config, prepared, rows)

    monkeypatch.setattr(fitting.Fitter, "learn", slow_learn)
    monkeypatch.setattr(trials, "PILOT_CELLS", 0)
    for module in (estimators, fitting, trials):
        monkeypatch.setattr(module, "monotonic", lambda: now[0])
    report = TunedClassifier(minutes=4).fit(*split_off(messy_frame("binary", rows=300))).report_
    assert report.stop_reason == "time" and report.trials >= 2 and 120 < now[0] <= 240
    assert "SVM" not in [member["learner"] for member in report.members]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("n", np.arange(100), True),
        ("n", np.random.default_rng(0).permutation(100) + 5000, False),
        ("n", np.arange(100) ** 2, True),
        ("CustomerId", np.random.default_rng(0).permutation(100) * 977, True),
        ("name", [f"person {i}" for i in range(100)], True),
        ("paid", np.random.default_rng(0).permutation(100) * 977, False),
        ("height", np.linspace(1.5, 2, 100), False),
        ("store_id", np.arange(100) % 10, False),
    ],
)
def test_identifiers(name, values, expected):
    assert is_identifier(pl.Series(name, values)) == expected

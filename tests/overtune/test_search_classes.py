"""`overtune.GridSearchCV`, `RandomizedSearchCV` and `audit`, against scikit-learn and Optuna themselves."""

import pickle
import shutil

import numpy as np
import optuna
import pandas as pd
import pytest
import sklearn
from scipy import sparse, stats
from sklearn import datasets, model_selection
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, RepeatedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import overtune
from support import ROOT, in_process

X, y = datasets.make_classification(120, 6, flip_y=0.2, random_state=0)
VALUES = X[:, 0] + np.random.default_rng(0).normal(size=120)
SVM = {"estimator": make_pipeline(StandardScaler(), SVC()), "param_grid": {"svc__C": [0.1, 1, 10]}}
LINEAR = {"estimator": LogisticRegression(), "param_grid": {"alpha": [100, 1]}}
RIDGE = {"estimator": Ridge(), "param_grid": {"alpha": [0.1, 100]}}


@pytest.mark.parametrize(
    ("settings", "data", "method"),
    [
        (SVM, {"X": X, "y": np.array(["no", "yes"])[y]}, "bootstrap"),
        (
            SVM | {"scoring": "roc_auc", "return_train_score": True},
            {"X": pd.DataFrame(X), "y": pd.Series(y)},
            "bootstrap",
        ),
        (SVM | {"scoring": ["accuracy", "f1"], "refit": "f1"}, {"X": X, "y": y}, "bootstrap"),
        (
            SVM | {"scoring": "matthews_corrcoef", "cv": RepeatedKFold(n_repeats=3, random_state=0)},
            {"X": X, "y": y},
            "tibshirani",
        ),
        (SVM | {"cv": GroupKFold(4), "refit": False}, {"X": X, "y": y, "groups": np.arange(120) // 3}, "bootstrap"),
        (LINEAR | {"scoring": "neg_log_loss"}, {"X": sparse.csr_array(X), "y": y}, "bootstrap"),
        (LINEAR, {"X": X, "y": y, "sample_weight": np.linspace(1, 9, 120)}, "tibshirani"),
        (LINEAR | {"cv": ShuffleSplit(1, test_size=0.5, random_state=0)}, {"X": X, "y": y}, "bootstrap"),
        (RIDGE | {"scoring": "neg_mean_absolute_error", "cv": LeaveOneOut()}, {"X": X, "y": VALUES}, "bootstrap"),
        (RIDGE | {"cv": TimeSeriesSplit()}, {"X": X, "y": VALUES}, "tibshirani"),
        (RIDGE | {"refit": lambda results: 1}, {"X": X.tolist(), "y": VALUES.tolist()}, "bootstrap"),
        (RIDGE, {"X": X, "y": np.c_[VALUES, -VALUES]}, "tibshirani"),
        ({"estimator": KMeans(random_state=0), "param_grid": {"n_clusters": [2, 3]}}, {"X": X}, "tibshirani"),
        pytest.param(SVM | {"n_jobs": 2}, {"X": X, "y": y}, "bootstrap", marks=pytest.mark.slow),
    ],
)
def test_the_search_is_scikit_learns_with_an_interval(settings, data, method):
    ours, theirs = (module.GridSearchCV(**settings).fit(**data) for module in (overtune, model_selection))
    assert ours.best_params_ == theirs.best_params_ and repr(ours.scorer_) == repr(theirs.scorer_)
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    for name in ours.cv_results_:
        if not name.endswith("_time"):
            np.testing.assert_array_equal(ours.cv_results_[name], theirs.cv_results_[name])
    assert ours.interval_[0] < ours.estimated_score_ < ours.interval_[1] and ours.no_interval_reason_ is None
    assert next(iter(overtune.audit(ours).estimates)) == method


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["GridSearchCV", "RandomizedSearchCV"])
@pytest.mark.parametrize("settings", [LINEAR, RIDGE], ids=["classifier", "regressor"])
@pytest.mark.slow
def test_the_estimator_checks_pass_as_for_scikit_learns_own(name, settings):
    ours, theirs = (
        {(one["check_name"], one["status"]) for one in check_estimator(search, on_fail=None)}
        for search in (
            getattr(module, name)(*settings.values(), cv=2, error_score="raise")
            for module in (overtune, model_selection)
        )
    )
    assert ours == theirs and len(ours) > 30


def test_a_randomized_search_with_routed_weights_and_a_failing_candidate_survives_pickling():
    with sklearn.config_context(enable_metadata_routing=True), pytest.warns():
        ridge = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        ours, theirs = (
            module.RandomizedSearchCV(ridge, {"alpha": [-1, 1, 10, 100]}, n_iter=4, random_state=0).fit(
                X, VALUES, sample_weight=np.linspace(1, 9, 120)
            )
            for module in (overtune, model_selection)
        )
    assert ours.best_score_ == theirs.best_score_
    assert pickle.loads(pickle.dumps(ours)).interval_ == ours.interval_ is not None
    assert len(pickle.dumps(ours)) < 2 * len(pickle.dumps(theirs))


def test_the_best_of_many_guesses_is_expected_to_be_a_guess():
    search = overtune.GridSearchCV(DummyClassifier(strategy="uniform"), {"random_state": range(200)}, cv=2).fit(X, y)
    assert (
        search.best_score_ > 0.58 and search.interval_[0] < 0.5 and search.estimated_score_ < search.best_score_ - 0.04
    )


def test_copies_across_folds_and_long_tails_get_a_reason_instead_of_an_interval():
    tree = overtune.GridSearchCV(DecisionTreeClassifier(), {"max_depth": [None]}, cv=KFold(5, shuffle=True))
    tree.fit(np.tile(X, (3, 1)), np.tile(y, 3))
    assert tree.estimated_score_ is tree.interval_ is None and "copies" in tree.no_interval_reason_
    tree.set_params(cv=GroupKFold()).fit(np.tile(X, (3, 1)), np.tile(y, 3), groups=np.arange(360) % 120)
    assert tree.interval_[1] < 0.95
    assert tree.set_params(cv=[(np.arange(120),) * 2]).fit(X, y).estimated_score_ is None
    ridge = overtune.GridSearchCV(**RIDGE).fit(X, np.exp(VALUES))
    assert ridge.interval_ is None and "mae or rmsle" in ridge.no_interval_reason_


@pytest.mark.slow
@pytest.mark.parametrize("is_regression", [False, True])
def test_every_range_holds_on_narrow_searches(is_regression):
    held = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        rows = random.normal(size=(4400, 5))
        target = rows[:, 0] + rows[:, 1] * rows[:, 2] + random.normal(size=4400)
        target, kind = (target, DecisionTreeRegressor) if is_regression else (target > 0, DecisionTreeClassifier)
        grid = {"max_depth": [2, 4, 8], "min_samples_leaf": [1, 5, 20]}
        plain, ours = (
            m.GridSearchCV(kind(random_state=0), grid).fit(rows[:400], target[:400])
            for m in (model_selection, overtune)
        )
        hints = {"metric": "r2" if is_regression else "accuracy", "short_tails": True}
        ranges = [ours.interval_, *(overtune.audit(plain, val_size=n, **hints).score_interval for n in (400, None))]
        held.append([low < ours.score(rows[400:], target[400:]) < high for low, high in ranges])
    assert (np.sum(held, axis=0) >= stats.binom.ppf(0.05, 40, 0.9)).all()


def test_scores_alone_give_no_range_for_squared_errors(tmp_path):
    search = model_selection.GridSearchCV(**RIDGE, scoring="neg_mean_squared_error").fit(X, VALUES)
    pd.DataFrame(search.cv_results_).to_csv(tmp_path / "ridge.csv")
    hints = {"metric": "neg_mean_squared_error", "val_size": 120}
    found = overtune.audit(tmp_path / "ridge.csv", **hints)
    assert found.metric == "mse" and found.best_value == pytest.approx(search.best_score_)
    assert all(one.low is None for one in found.estimates.values()) and "--short-tails" in str(found)
    low, high = overtune.audit(tmp_path / "ridge.csv", **hints, short_tails=True).score_interval
    assert low < search.best_score_ < high


def test_without_a_metric_a_classifiers_scores_get_a_range_and_r2_does_not():
    accuracy, r2 = (overtune.audit(model_selection.GridSearchCV(**grid).fit(X, y)) for grid in (LINEAR, RIDGE))
    assert accuracy.score_interval and r2.score_interval is None and "give --metric" in str(r2)


def test_one_candidate_has_no_luck_even_on_folds_of_one_row():
    search = overtune.GridSearchCV(Ridge(), {"alpha": [1]}, cv=LeaveOneOut(), scoring="neg_root_mean_squared_error")
    assert search.fit(X, VALUES).estimated_score_ == pytest.approx(search.best_score_, rel=0.02)


def test_a_recorded_long_tail_gives_no_range(tmp_path):
    recorder, prices = overtune.Recorder(tmp_path, "rmse"), np.exp(VALUES)
    for alpha in (1, 10):
        recorder.record(prices, model_selection.cross_val_predict(Ridge(alpha), X, prices))
    found = overtune.audit(tmp_path)
    assert found.score_interval is None and "Extreme values" in " ".join(found.missing)


def test_optunas_best_feasible_trial_wins_in_a_study_and_in_its_data_frame(tmp_path):
    def objective(trial):
        trial.set_constraint("size", (x := trial.suggest_float("x", 0, 1)) - 0.5)
        trial.set_user_attr("folds", [np.float64(x - 0.1), np.float64(x + 0.1)])
        return x

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=20)
    study.trials_dataframe().to_csv(tmp_path / "trials.csv")
    assert study.best_value < 0.5 < max(trial.value for trial in study.trials)
    for found in (
        overtune.audit(source, direction="maximize", folds="folds") for source in (study, tmp_path / "trials.csv")
    ):
        assert np.ptp(found.score_interval) == pytest.approx(2 * stats.t.isf(0.05, 1) * 1.15 * 0.1)
        assert (found.best_trial - 1, found.best_value) == (study.best_trial.number, pytest.approx(study.best_value))


def test_a_database_of_optuna_2_is_read_and_left_as_it_is(tmp_path):
    old = ROOT / "tests/cases/optuna-2.10.db"
    shutil.copy(old, tmp_path)
    said = in_process("audit", old.name, cwd=tmp_path)
    assert "12 trials. Trial 8 won" in said and "0.8476" in said and "alembic" not in said
    assert (tmp_path / old.name).read_bytes() == old.read_bytes()


@pytest.mark.parametrize(
    ("source", "message"), [(model_selection.GridSearchCV(**RIDGE), "not been fitted"), (3, "got int")]
)
def test_what_is_no_finished_search_is_refused(source, message):
    with pytest.raises(ValueError, match=message):
        overtune.audit(source)

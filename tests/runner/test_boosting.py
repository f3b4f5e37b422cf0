"""The boosters' spaces, against each library used in its own usual way."""

import sys

import catboost
import lightgbm
import pandas as pd
import polars as pl
import pytest
import xgboost
from sklearn.metrics import log_loss, mean_squared_error

from overtune import replay
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.extras import BOOSTERS
from overtune_runner.core.ids import derive_seed
from overtune_runner.evaluation.plain.frames import as_frame
from overtune_runner.execution.assembly import make_evaluator, make_space
from overtune_runner.space import boosting
from support import in_process, job_on, messy_frame, write_study

# A thirtieth of the rounds keeps the tests quick, and shows that rounds are the fidelity.
SHARE = 1 / 30


def plain_booster(name, config, regression, seed, categorical):
    kind = "Regressor" if regression else "Classifier"
    if name == "xgboost":
        rounds = {"n_estimators": round(SHARE * config["n_estimators"])}
        return getattr(xgboost, f"XGB{kind}")(**config | rounds, enable_categorical=True, n_jobs=1, random_state=seed)
    if name == "lightgbm":
        tuned = {key: value for key, value in config.items() if "use_" not in key}
        fixed = {"n_estimators": 33, "subsample_freq": 1, "n_jobs": 1, "verbose": -1}
        return getattr(lightgbm, f"LGBM{kind}")(**tuned, **fixed, random_state=seed)
    fixed = {"bootstrap_type": "Bayesian", "thread_count": 1, "verbose": False, "allow_writing_files": False}
    rounds = {"iterations": round(SHARE * config["iterations"])}
    return getattr(catboost, f"CatBoost{kind}")(**config | rounds, **fixed, random_seed=seed, cat_features=categorical)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("name", BOOSTERS)
def test_a_trial_is_the_librarys_own_model_with_its_own_categories(name, task):
    regression = task == "regression"
    job = job_on(messy_frame(task, rows=400), task, space=name, metric="rmse" if regression else "log_loss")
    config, evaluator = dict(make_space(job).get_default_configuration()), make_evaluator(job)
    outcome = evaluator.validate(1, config, SHARE)
    train, val = (job.sample.pool.take(rows) for rows in (job.folds[0].train, job.folds[0].val))
    X, X_val, categorical = as_frame(job.sample, train), as_frame(job.sample, val), job.sample.info.categorical
    for column in categorical:
        levels = pd.CategoricalDtype(sorted(X[column].dropna().unique()))
        for frame in (X, X_val):
            known = frame[column].where(frame[column].isin(levels.categories)).astype(levels)
            frame[column] = known.cat.codes if name == "catboost" else known
    model = plain_booster(name, config, regression, derive_seed(job.seed, "learner", 1), categorical).fit(X, train.y)
    if regression:
        assert outcome.val.mean == pytest.approx(mean_squared_error(val.y, model.predict(X_val)) ** 0.5, rel=1e-6)
    else:
        assert outcome.val.mean == pytest.approx(log_loss(val.y, model.predict_proba(X_val)), rel=1e-5)


@pytest.mark.parametrize("name", BOOSTERS)
def test_odd_column_names_and_a_class_that_training_lacks_are_no_obstacle(name):
    frame = messy_frame("multiclass", rows=200).rename({"normal": 'a[0] < "b", {c}: é'})
    job = job_on(frame, "multiclass", space=name)
    job.sample.pool.y[job.sample.pool.y == 1] = 0
    space = make_space(job)
    space.seed(0)
    for configuration in space.sample_configuration(3):
        outcome = make_evaluator(job).validate(1, dict(configuration), SHARE)
        assert outcome.failure is None and set(outcome.predictions) <= {0, 2, 3}


@pytest.mark.slow
def test_a_plug_in_space_can_count_epochs(tmp_path):
    (tmp_path / "nets.py").write_text(
        "from ConfigSpace import ConfigurationSpace\n"
        "from sklearn.neural_network import MLPClassifier\n"
        "import overtune\n"
        "def build(config, context):\n"
        "    return MLPClassifier((4,), max_iter=18, random_state=0, **config)\n"
        "NETS = overtune.SearchSpace(ConfigurationSpace({'alpha': (0.0, 1.0)}), build, fidelity='max_iter')\n"
    )
    settings = {"space": "nets.py:NETS", "optimizers": ["halving"], "iterations": 13, "repetitions": 1}
    in_process("run", write_study(tmp_path, datasets=[{"builtin": "iris"}], **settings), cwd=tmp_path)
    (trace,) = (tmp_path / "results/traces").iterdir()
    for iteration, epochs in ((1, 2), (10, 6), (13, 18)):
        trial = replay(tmp_path / "results", trace.stem, iteration, trust_plugins=True)
        assert (trial.pipeline.max_iter, len(trial.train[1])) == (epochs, 60)
        trial.pipeline.fit(*trial.train)
        assert trial.loss(*trial.test) == pl.read_parquet(trace)["test_loss"][iteration - 1]


def test_a_missing_library_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "catboost", None)
    boosting.SPACES["catboost"].cache_clear()
    with pytest.raises(OvertuneError, match=r"catboost is not installed.*pip install '\.\[boosting\]'"):
        make_space(job_on(messy_frame("binary"), "binary", space="CatBoost"))


def test_a_booster_is_not_one_of_several_learners(tmp_path):
    study = write_study(tmp_path, datasets=[31], learners=["xgboost", "Ridge"])
    assert "list it under `space`" in in_process("plan", study, code=2, cwd=tmp_path)

"""Searches made by the real SMAC, Optuna and GridSearchCV, with failed trials and conditional parameters."""

import json
import pickle

import numpy as np
import optuna
import pandas as pd
import pytest
from ConfigSpace import ConfigurationSpace, EqualsCondition
from sklearn import datasets, metrics
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import SVC
from smac import HyperparameterOptimizationFacade, Scenario

from overtune import OvertuneError, Recorder
from overtune.auditing.searches import Hints
from overtune.auditing.sources import read_searches
from overtune.auditing.verdict import audit_search
from overtune_runner.storage.store import Store
from overtune_warehouse.reading import Warehouse
from support import in_process, overtune

pytestmark = pytest.mark.xdist_group("audit")
X, y = datasets.make_classification(300, 6, flip_y=0.3, random_state=0)


def scores(parameters):
    """The folds' accuracies, and that on test rows."""
    if parameters["C"] > 5:
        raise ValueError("too large")
    model = SVC(**parameters)
    return cross_val_score(model, X[:150], y[:150], cv=3).tolist(), model.fit(X[:150], y[:150]).score(X[150:], y[150:])


def audit(source, **hints):
    (search,) = read_searches(str(source), Hints(**hints))
    return audit_search(search, Hints(**hints))


@pytest.fixture(scope="module")
def smac(tmp_path_factory):
    def cost(config, seed):
        folds, test = scores(dict(config))
        return 1 - np.mean(folds), {"unseen": 1 - test}

    space = ConfigurationSpace({"kernel": ["rbf", "poly"], "C": (0.01, 7.0), "degree": (2, 4)})
    space.add(EqualsCondition(space["degree"], space["kernel"], "poly"))
    scenario = Scenario(space, "svm", tmp_path_factory.mktemp("smac"), deterministic=True, n_trials=14)
    # SMAC's own surrogate fails on the infinite cost of a crash, so the run is all initial design.
    design = HyperparameterOptimizationFacade.get_initial_design(scenario, n_configs=14, max_ratio=1)
    facade = HyperparameterOptimizationFacade(scenario, cost, initial_design=design, logging_level=False)
    return facade, facade.optimize()


def optuna_study(storage, direction="maximize"):
    def objective(trial):
        parameters = {
            "kernel": trial.suggest_categorical("kernel", ["rbf", "poly"]),
            "C": trial.suggest_float("C", 0.01, 7),
        }
        if parameters["kernel"] == "poly":
            parameters["degree"] = trial.suggest_int("degree", 2, 4)
        if trial.number == 1:
            # A pruned trial keeps its last value, which must not win.
            trial.report(1.0 if direction == "maximize" else -1.0, 0)
            raise optuna.TrialPruned
        folds, test = (
            np.multiply(scores(parameters)[0], sign := 1 if direction == "maximize" else -1),
            scores(parameters)[1],
        )
        trial.set_user_attr("unseen", sign * test)
        trial.set_user_attr("by_fold", folds.tolist())
        return folds.mean()

    study = optuna.create_study(
        storage=storage, study_name="svm", direction=direction, sampler=optuna.samplers.TPESampler(seed=0)
    )
    study.optimize(objective, 14, catch=ValueError)
    study.ask()
    return study


def test_smac(smac, tmp_path):
    facade, incumbent = smac
    history, folder = facade.runhistory, facade.scenario.output_directory
    found = audit(folder.parent.parent, metric="accuracy", val_size=150, test="unseen")
    assert (found.best_config, found.validation_loss) == (dict(incumbent), history.get_cost(incumbent))
    assert found.failed_trials == sum(config["C"] > 5 for config in history.get_configs()) > 0
    assert found.test_loss == pytest.approx(1 - scores(dict(incumbent))[1])
    luck = found.estimates["calibrated"]
    assert luck.low < luck.estimate < luck.high and luck.estimate > found.validation_loss

    # Up to SMAC 2.2, an entry is an array without cpu_time.
    old = json.loads((folder / "runhistory.json").read_text())
    old["data"] = [[value for key, value in entry.items() if key != "cpu_time"] for entry in old["data"]]
    (tmp_path / "runhistory.json").write_text(json.dumps(old))
    again = audit(tmp_path, metric="accuracy", val_size=150, test="unseen")
    assert (again.best_trial, again.estimates, again.regret) == (found.best_trial, found.estimates, found.regret)


@pytest.mark.parametrize("form", ["sqlite", "journal", "csv"])
def test_optuna(form, tmp_path):
    path, hints = tmp_path / f"study.{form}", {"test": "unseen", "folds": "by_fold"}
    journal = optuna.storages.JournalStorage(
        optuna.storages.journal.JournalFileBackend(str(tmp_path / "study.journal"))
    )
    study = optuna_study(
        f"sqlite:///{path}" if form == "sqlite" else journal, "minimize" if form == "journal" else "maximize"
    )
    if form == "csv":
        study.trials_dataframe().to_csv(path)
        hints = {"val": "value", "test": "user_attrs_unseen", "direction": "maximize"}
    before, found = path.read_bytes(), audit(path, metric="accuracy", **hints)
    done = study.get_trials(states=[optuna.trial.TrialState.COMPLETE])
    assert (found.trials, found.stopped_trials, found.failed_trials) == (14, 1, 13 - len(done)) and len(done) < 13
    assert (found.best_trial, found.best_config.keys()) == (study.best_trial.number + 1, study.best_params.keys())
    assert found.validation_loss == pytest.approx(1 - abs(study.best_value))
    tests = [abs(trial.user_attrs["unseen"]) for trial in done]
    assert found.regret == pytest.approx(max(tests) - abs(study.best_trial.user_attrs["unseen"]))
    assert ("tibshirani" in found.estimates) == (found.score_interval is not None) == (form != "csv")
    assert ("--val-size" in " ".join(found.missing)) == (form == "csv")
    assert path.read_bytes() == before


# The grid holds an illegal C, so that one trial fails.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning", "ignore:One or more of the test scores")
@pytest.mark.parametrize("form", ["csv", "european csv", "json", "records"])
def test_grid_search(form, tmp_path):
    grid = [{"kernel": ["rbf"], "C": [-1, 0.1, 1, 10]}, {"kernel": ["poly"], "degree": [2, 3], "C": [0.1, 1]}]
    search = GridSearchCV(SVC(), grid, cv=4, scoring=["accuracy", "f1"], refit="f1").fit(X, y)
    table, path = pd.DataFrame(search.cv_results_), tmp_path / ("results.csv" if "csv" in form else "results.json")
    {
        "csv": lambda: table.to_csv(path),
        "european csv": lambda: table.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-16"),
        "json": lambda: table.to_json(path),
        "records": lambda: table.to_json(path, orient="records"),
    }[form]()
    with pytest.raises(OvertuneError, match="mean_test_accuracy, mean_test_f1"):
        audit(path)
    found, folds = audit(path, metric="f1"), table.filter(regex=r"split\d_test_f1")
    assert (found.best_trial, found.failed_trials) == (search.best_index_ + 1, 1)
    assert found.best_config.keys() == search.best_params_.keys()
    gap = (folds.max() - folds.loc[search.best_index_]).mean()
    assert found.estimates["tibshirani"].estimate == pytest.approx(1 - search.best_score_ + gap)
    assert found.enough_trials is None and found.within_one_error >= 1


def test_a_recorder_shows_that_a_gain_on_random_labels_is_luck(tmp_path):
    random, recorder = np.random.default_rng(0), Recorder(tmp_path / "search", "accuracy")
    truth, guesses = random.choice(["no", "yes"], 200), random.choice(["no", "yes"], (250, 200))
    values = [recorder.record(truth, guess, {"seed": np.int64(seed)}) for seed, guess in enumerate(guesses)]
    assert values == pytest.approx([metrics.accuracy_score(truth, guess) for guess in guesses])
    (found,) = json.loads(overtune("audit", tmp_path / "search", "--json").stdout)["searches"]
    assert (found["best_value"], found["best_config"]) == (pytest.approx(max(values)), {"seed": np.argmax(values)})
    assert found["validation_loss"] < 0.42 and found["estimated_loss"] == pytest.approx(0.5, abs=0.03)
    assert found["luck"]["estimate"] == pytest.approx(max(values) - 0.5, abs=0.03)

    recorder.record(truth[::-1], guesses[0])
    assert "different rows" in " ".join(audit(tmp_path / "search").missing)


@pytest.mark.parametrize(
    ("metric", "predictions", "expected"),
    [
        ("roc_auc", [0.1, 0.4, 0.35, 0.8], 0.75),
        ("brier", [[1, 0], [0.5, 0.5], [0, 1], [0, 1]], 1 / 16),
        ("mae", [0, 1, 1, 3], 0.75),
    ],
)
def test_a_recorder_takes_probabilities_and_values(metric, predictions, expected, tmp_path):
    assert Recorder(tmp_path, metric).record([0, 0, 1, 1], predictions) == pytest.approx(expected)
    found = audit(tmp_path)
    assert found.scale.value(found.validation_loss) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("column", "values", "hints"),
    [
        ("val_accuracy", [0.7, 0.8], {}),
        ("val_accuracy", ["70%", "80%"], {}),
        ("error", [0.3, 0.2], {"direction": "minimize"}),
        ("objective", [-0.7, -0.8], {"direction": "minimize"}),
    ],
)
def test_each_way_to_write_an_accuracy_gives_the_same_loss(column, values, hints, tmp_path):
    pd.DataFrame({"depth": [1, 2], column: values}).to_csv(tmp_path / "trials.csv", index=False)
    found = audit(tmp_path / "trials.csv", val=column.upper(), metric="accuracy", **hints)
    assert (found.best_config, found.validation_loss) == ({"depth": "2"}, pytest.approx(0.2))


def test_what_cannot_be_read_safely_or_surely_is_refused(tmp_path):
    (tmp_path / "results.csv").write_bytes(pickle.dumps({}))
    (tmp_path / "trials.csv").write_text("depth,value\n1,0.3\n2,0.4\n")
    with pytest.raises(OvertuneError, match="pickle"):
        audit(tmp_path / "results.csv")
    with pytest.raises(OvertuneError, match="--direction"):
        audit(tmp_path / "trials.csv", val="value", metric="accuracy")
    assert "secret" not in overtune("audit", "nosuchdriver://me:secret@/studies", code=2).stderr


@pytest.mark.slow
def test_imports_join_one_study_in_the_warehouse(smac, tmp_path):
    study, store = optuna_study(f"sqlite:///{tmp_path}/study.db"), tmp_path / "store"
    overtune("audit", smac[0].scenario.output_directory, "--store", store)
    said = overtune(
        "audit", f"sqlite:///{tmp_path}/study.db", "--metric", "accuracy", "--test", "unseen", "--store", store
    )
    assert f"Trial {study.best_trial.number + 1} won" in said.stdout
    runs = Warehouse(Store(store)).query("SELECT optimizer, trials, val_loss, selected_moe FROM runs ORDER BY 1").rows()
    moe = study.best_value - study.best_trial.user_attrs["unseen"]
    assert runs == [
        ("Optuna", 14, pytest.approx(1 - study.best_value), pytest.approx(moe)),
        ("SMAC", 14, smac[0].runhistory.get_cost(smac[1]), None),
    ]


def test_a_row_of_totals_is_no_trial_and_a_parameter_may_be_called_mean(tmp_path):
    rows = "name,param_strategy,mean_test_score\na,mean,0.7\nb,median,0.8\n"
    (tmp_path / "search.csv").write_text(rows)
    in_process("audit", "search.csv", "--metric", "accuracy", cwd=tmp_path)
    (tmp_path / "search.csv").write_text(rows + "Total,,1.5\n")
    assert "line 4 is named 'Total'" in in_process("audit", "search.csv", "--metric", "accuracy", code=2, cwd=tmp_path)

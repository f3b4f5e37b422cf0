"""`overtune analyze` on a real study, each result against plain scikit-learn or NumPy."""

import json

import numpy as np
import polars as pl
import pytest
from smac import Scenario
from smac.runhistory import RunHistory

from overtune import replay
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import read_trace
from overtune_warehouse.reading import Warehouse
from support import ROOT, messy_frame, overtune, write_study

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("analyze")]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analyze")
    messy_frame("binary", rows=150).select("whole", "negative", "colour", "y").write_csv(folder / "data.csv")
    common = {"datasets": [{"path": "data.csv", "target": "y"}], "repetitions": 2, "iterations": 12}
    experiments = [
        {
            "name": "folds",
            "fits": 12,
            "optimizers": "bo",
            "resampling": ["holdout", {"name": "cv", "folds": 3, "racing": "aggressive"}],
        },
        {
            "name": "risk",
            "repetitions": 1,
            "iterations": 5,
            "optimizers": {"name": "bo", "risk": str(ROOT / "studies/experience.json")},
        },
        {
            "name": "phases",
            "repetitions": 1,
            "iterations": 2,
            "optimizers": "random",
            "resampling": {"name": "holdout", "selection": "two-phase"},
        },
    ]
    overtune("run", write_study(folder, **common, experiments=experiments), "--store", folder / "store")
    # Every test below then shows that the shards cover all the work between them.
    for shard in ("0/2", "1/2"):
        assert (
            "Analysed"
            in overtune("analyze", folder / "study.yaml", "--shard", shard, "--store", folder / "store").stderr
        )
    assert overtune("analyze", "--store", folder / "store").stderr.startswith("0 analyses to do")
    return folder / "store"


def query(store, sql):
    return Warehouse(Store(store)).query(sql)


def test_the_chosen_models_score_as_plain_pipelines_do(store):
    run = query(store, "FROM runs WHERE experiment = 'folds' AND resampling = 'holdout' AND repetition = 1").row(
        0, named=True
    )
    trials = query(
        store, f"FROM trials WHERE run_id = '{run['run_id']}' AND status = 'ok' ORDER BY val_loss, iteration"
    )
    rules = {
        row["rule"]: row
        for row in query(store, f"FROM selections WHERE run_id = '{run['run_id']}' ORDER BY fits").to_dicts()
    }
    assert rules.keys() == {"incumbent", "one standard error", "surrogate", "ensemble"}

    winner = replay(store, run["run_id"], run["incumbent"])
    pool = [
        pl.concat([pl.from_pandas(winner.train[0]), pl.from_pandas(winner.val[0])]),
        np.append(winner.train[1], winner.val[1]),
    ]
    refitted = winner.pipeline.fit(pool[0].to_pandas().astype({"colour": object}).fillna(np.nan), pool[1])
    assert rules["incumbent"]["refit_test_loss"] == pytest.approx(1 - refitted.score(*winner.test))

    error = np.sqrt(run["val_loss"] * (1 - run["val_loss"]) / run["n_val"])
    earliest = [
        trials.filter(pl.col("val_loss") <= run["val_loss"] + error * slack)["iteration"].min()
        for slack in (1.15, 0.85)
    ]
    assert earliest[0] <= rules["one standard error"]["iteration"] <= earliest[1]

    members = [replay(store, run["run_id"], iteration) for iteration in trials["iteration"]]
    val, test = ([m.pipeline.fit(*m.train).predict(getattr(m, part)[0]) for m in members] for part in ("val", "test"))
    chosen = []
    for _ in range(40):
        errors = [
            ((np.mean([val[m] for m in [*chosen, new]], axis=0) > 0.5) != winner.val[1]).sum()
            for new in range(len(val))
        ]
        chosen.append(np.argmin(errors))
    votes = np.mean([test[m] for m in chosen], axis=0)
    assert rules["ensemble"]["members"] == len(set(chosen))
    assert rules["ensemble"]["test_loss"] == pytest.approx(
        ((votes > 0.5) != winner.test[1]).mean(), abs=(votes == 0.5).mean() + 1e-9
    )


def test_a_remedy_is_set_against_bo_at_the_fits_that_it_spent(store):
    runs, trials = query(store, "FROM runs WHERE experiment = 'folds' ORDER BY repetition"), query(store, "FROM trials")
    differences = []
    for raced, plain in zip(
        *(
            runs.filter(own).to_dicts()
            for own in (pl.col("resampling") != "holdout", pl.col("resampling") == "holdout")
        ),
        strict=True,
    ):
        fits = trials.filter(run_id=raced["run_id"])["fits"].sum()
        so_far = trials.filter(pl.col("iteration") <= fits, run_id=plain["run_id"]).drop_nulls("val_loss")
        differences.append(raced["test_loss"] - so_far.sort("val_loss", "iteration")["test_loss"][0])
    (row,) = query(store, "FROM remedies WHERE resampling LIKE 'cv%' AND rule = 'incumbent'").to_dicts()
    assert (row["pairs"], row["equal_cost"]) == (2, True)
    assert (row["test_loss_diff"], row["test_loss_diff_se"]) == pytest.approx(
        # This is Nadeau and Bengio's error, for two repetitions that test on 40% of the rows.
        (np.mean(differences), np.std(differences, ddof=1) * (1 / 2 + 0.4 / 0.6) ** 0.5)
    )
    stopped = trials.filter(status="stopped")
    assert len(stopped) and stopped["val_loss"].count() == 0
    assert query(store, "SELECT sum(failed_trials) FROM runs").item() == trials["error"].count()


def test_two_phase_selections_winner_is_a_rescored_trial_that_replays(store):
    run = query(store, "FROM runs WHERE experiment = 'phases'").row(0, named=True)
    trial = read_trace(Store(store), run["run_id"]).trials.to_pylist()[run["incumbent"] - 1]
    again = replay(store, run["run_id"], run["incumbent"], fold=9)
    assert trial["origin"] == "rescore"
    assert 1 - again.pipeline.fit(*again.train).score(*again.val) == pytest.approx(trial["val_fold_losses"][9])


@pytest.mark.slow
def test_analysis_resumes_mends_a_damaged_file_and_adds_nested_estimates(store):
    before = query(store, "SELECT * EXCLUDE (cpu_seconds) FROM estimates ORDER BY ALL")
    next(store.glob("analyses/labels/*")).write_bytes(b"cut short")
    assert "is damaged. `overtune analyze` redoes it" in overtune("build", "--store", store).stderr
    assert "1 analyses to do" in overtune("analyze", "--store", store).stderr
    assert query(store, "SELECT * EXCLUDE (cpu_seconds) FROM estimates ORDER BY ALL").equals(before)
    overtune("analyze", "--store", store, "--nested", 2, "--repetitions", 1)
    errors = query(store, "FROM estimator_errors WHERE experiment = 'folds'")
    assert set(errors["estimator"]) == {"validation", "bootstrap", "tibshirani", "nested"}
    moes = query(store, "SELECT selected_moe FROM summary WHERE experiment = 'folds' ORDER BY resampling")
    assert errors.filter(estimator="validation").sort("resampling")["bias"].to_list() == pytest.approx(
        moes.to_series().to_list()
    )


def test_exports_keep_the_analyses_and_open_in_smac(store, tmp_path):
    overtune("export", "--store", store, "--out", tmp_path / "export")
    overtune("build", "--store", tmp_path / "export")
    ranking = "SELECT resampling, rule, round(relative_refit_diff, 9) FROM remedy_ranking ORDER BY ALL"
    assert query(tmp_path / "export", ranking).equals(query(store, ranking))

    overtune("export", "--store", store, "--format", "smac", "--out", tmp_path / "smac")
    winners = dict(query(store, "SELECT run_id, val_loss FROM runs").rows())
    folders = [file.parent for file in sorted((tmp_path / "smac").rglob("runhistory.json"))]
    audits = json.loads(overtune("audit", tmp_path / "smac", "--json").stdout)["searches"]
    assert len(folders) == len(winners)
    for folder, audit in zip(folders, audits, strict=True):
        scenario, history = Scenario.load(folder), RunHistory()
        history.load(folder / "runhistory.json", scenario.configspace)
        assert audit["validation_loss"] == winners[scenario.meta["run_id"]] in [history[key].cost for key in history]

"""The examples, and runs with fidelities and objectives, from the study file to the warehouse."""

import shutil

import numpy as np
import polars as pl
import pytest
import yaml

from overtune import OvertuneError, replay
from overtune_runner.execution.opening import upload_study
from overtune_runner.execution.staging import stage_files
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import read_trace
from overtune_runner.study.reading import read_study
from overtune_warehouse.reading import Warehouse
from support import ROOT, in_process, overtune, write_study

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("plugins")]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Run as a pod does: from the store alone, with the plug-ins' files gone."""
    folder = tmp_path_factory.mktemp("plugins")
    file = shutil.copytree(ROOT / "examples", folder / "examples") / "plugins.yaml"
    study = yaml.safe_load(file.read_text()) | {"repetitions": 2}
    optimizers = ["halving", {"name": "nsga2", "objectives": ["features", "f1"]}]
    study["experiments"].append(
        {"name": "more", "learners": ["DecisionTree"], "optimizers": optimizers, "fits": 14, "iterations": 99}
    )
    file.write_text(yaml.safe_dump(study))
    stage_files(target := Store(folder / "store"), study := read_study(file))
    shutil.rmtree(folder / "examples")
    overtune("run", upload_study(target, study), "--store", target)
    return folder / "store"


def query(store, sql):
    return Warehouse(Store(store)).query(sql)


def test_every_plug_in_runs_and_is_compared(store):
    assert query(store, "SELECT sum(failed_trials), min(repetitions) FROM summary").row(0) == (0, 2)
    compared = query(store, "SELECT experiment, optimizer FROM comparisons WHERE baseline = 'random'").rows()
    assert {("optimizer", "Annealing"), ("space", "grid"), ("problem", "hyperband")} <= set(compared)
    learners = query(store, "SELECT DISTINCT learner FROM trials JOIN runs USING (run_id) WHERE experiment = 'learner'")
    assert set(learners["learner"]) == {"Ridge", "SVM"}
    bowl = query(
        store,
        """SELECT t.test_loss - ((config ->> 'x')::DOUBLE - 0.3) ** 2 - ((config ->> 'y')::DOUBLE - 0.7) ** 2, fidelity
           FROM trials t JOIN runs USING (run_id) WHERE experiment = 'problem'""",
    )
    assert bowl[:, 0].to_list() == pytest.approx((0.1 / bowl["fidelity"].sqrt()).to_list())


@pytest.mark.parametrize("where", ["experiment = 'space'", "learner = 'SVM'", "experiment = 'more' AND fidelity < 1"])
def test_a_trial_replays_but_a_stores_code_runs_only_on_trust(store, where):
    run_id, iteration, loss = query(
        store,
        f"SELECT run_id, iteration, t.test_loss FROM trials t JOIN runs USING (run_id) WHERE {where} ORDER BY 1, 2",
    ).row(0)
    if "fidelity" not in where:
        with pytest.raises(OvertuneError, match="trust_plugins"):
            replay(store, run_id, iteration)
    trial = replay(store, run_id, iteration, trust_plugins=True)
    assert 1 - trial.pipeline.fit(*trial.train).score(*trial.test) == pytest.approx(loss)


def test_the_curve_over_cost_follows_the_highest_fidelity(store):
    trials = query(
        store, "SELECT t.* FROM trials t JOIN runs USING (run_id) WHERE optimizer = 'halving' ORDER BY iteration"
    )
    curve = query(store, "SELECT cost, test_loss FROM cost_curves WHERE optimizer = 'halving' ORDER BY cost")
    assert curve["cost"].to_list() == list(range(1, 15))
    for cost, loss in curve.rows():
        so_far = trials.filter(pl.col("fidelity").cum_sum().over("run_id") <= cost + 1e-9)
        winners = so_far.sort(-pl.col("fidelity"), "val_loss", "iteration").group_by("run_id").first()
        assert loss == pytest.approx(winners["test_loss"].mean())


def test_objectives_are_those_of_the_plain_pipeline(store):
    trials = query(
        store, "SELECT t.* FROM trials t JOIN runs USING (run_id) WHERE optimizer = 'nsga2' AND repetition = 1"
    )
    assert trials["test_objectives"].list[1].equals(trials["test_f1_loss"], check_names=False)
    unmixed = trials.filter(
        pl.col("config").str.contains('"reducer":"none"'), ~pl.col("config").str.contains("Normalizer")
    )
    for trial in unmixed.to_dicts():
        again = replay(store, trial["run_id"], trial["iteration"])
        assert trial["test_objectives"][0] == (again.pipeline.fit(*again.train)[-1].feature_importances_ > 0).sum()
    assert len(unmixed)


def dominated_share(points):
    """Cut the unit cube at every coordinate, and add up the cells that some point dominates."""
    edges = [np.unique([*column.clip(max=1), 1]) for column in points.T]
    corners = np.stack(np.meshgrid(*(edge[:-1] for edge in edges)), axis=-1)
    sizes = np.prod(np.meshgrid(*map(np.diff, edges)), axis=0)
    return sizes[(points <= corners[..., None, :]).all(axis=-1).any(axis=-1)].sum()


def test_hypervolumes_are_those_of_the_trials(store):
    def on_front(points):
        return np.array([not ((points <= p).all(axis=1) & (points < p).any(axis=1)).any() for p in points])

    trials = query(
        store,
        """SELECT run_id, [t.val_loss] || val_objectives AS val, [t.test_loss] || test_objectives AS test
           FROM trials t JOIN runs USING (run_id) WHERE optimizer = 'nsga2' AND status = 'ok'""",
    )
    runs = {
        run_id: (np.array(run["val"].to_list()), np.array(run["test"].to_list()))
        for (run_id,), run in trials.group_by("run_id")
    }
    kept = [points[on_front(val) | on_front(test)] for val, test in runs.values() for points in (val, test)]
    corner = 1.1 * np.vstack(kept).max(axis=0)
    corner[0] = np.mean([read_trace(Store(store), run_id).header["constant_loss"] for run_id in runs])
    found = query(store, "FROM hypervolumes").rows_by_key("run_id", named=True, unique=True)
    assert found.keys() == runs.keys() and len(runs) == 2
    for run_id, (val, test) in runs.items():
        promised, real, possible = (dominated_share(points / corner) for points in (val, test[on_front(val)], test))
        volumes = [found[run_id][f"{kind}_hypervolume"] for kind in ("val", "test", "best_test", "lost")]
        assert volumes == pytest.approx([promised, real, possible, promised - real], abs=1e-6)
        assert found[run_id]["front_size"] == on_front(val).sum()


@pytest.mark.slow
def test_explanations_need_no_plug_in_and_go_when_their_runs_change(store, tmp_path):
    shutil.copytree(store, tmp_path, dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "files")
    assert "--trust-plugins" in overtune("analyze", "--store", tmp_path, "--repetitions", 1).stderr
    assert set(query(tmp_path, "FROM importance WHERE experiment = 'problem'")["parameter"]) == {"x", "y"}
    (tmp_path / f"traces/{query(tmp_path, 'FROM runs WHERE task = $$benchmark$$')['run_id'][0]}.parquet").unlink()
    overtune("build", "--store", tmp_path)
    assert "problem" not in (experiments := set(query(tmp_path, "FROM importance")["experiment"])) and experiments


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"space": "own.py:SPACE"}, "own.py, line 2: NameError"),
        ({"learners": [f"{ROOT}/examples/svm.py:SVN"]}, "Did you mean"),
        ({"learners": ["Ridge", "RandomForrest"]}, "Did you mean 'RandomForest'"),
        ({"optimizers": {"name": "pibo", "prior": {"Ridge:alpha": 99}}}, "cannot take"),
    ],
)
def test_a_mistake_is_named_before_any_work(settings, message, tmp_path):
    (tmp_path / "own.py").write_text("import overtune\nSPACE = undefined\n")
    study = write_study(tmp_path, datasets=[{"builtin": "iris"}], **settings)
    assert message in in_process("run", study, "--store", tmp_path / "store", code=2, cwd=tmp_path)
    assert not (tmp_path / "store/traces").exists()

"""`overtune experience` against the same summary worked out in NumPy, from the losses that were planted."""

import json
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from benchmarks.synthetic import dataset_info, drifting_losses, fill_store
from overtune_runner.space.search_space import STEPS
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import read_trace
from overtune_runner.study.plan import distinct_runs
from support import in_process, study_of

pytestmark = pytest.mark.xdist_group("experience")
BINARY, REGRESSION = 31, 531
STUDY = {"datasets": [BINARY, REGRESSION], "optimizers": ["random", "bo", "tpe"], "repetitions": 4, "iterations": 60}
# Ten times the constant predictor's loss in a made-up regression.
DIVERGED = 500


def planted_losses(run):
    """Each split has its own luck on the test rows, and each regression has a good trial that diverges on them."""
    val, test = drifting_losses(run)
    test = test * (1 + run.repetition / 5)
    if run.group.dataset.openml == REGRESSION:
        test[np.argsort(val)[2]] = 100 * DIVERGED
    return val, test


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experience")
    # Experience tells datasets apart by their content, which made-up ones would otherwise share.
    with patch("benchmarks.synthetic.dataset_info", lambda key: replace(dataset_info(key), content_hash=str(key))):
        fill_store(Store(folder / "results"), study_of(**STUDY), planted_losses)
    assert "2 datasets" in in_process("experience", cwd=folder)
    return folder


def lesson_of(folder, dataset):
    lessons = json.loads((folder / "experience.json").read_text())["lessons"]
    (lesson,) = (lesson for lesson in lessons if lesson["openml_id"] == dataset)
    assert (lesson["dataset"], lesson["task"]) == (dataset_info(dataset).name, dataset_info(dataset).task)
    return lesson


def runs_on(folder, dataset):
    """Yield each run with the configurations, validation losses and test losses of its trials that did not fail."""
    for run in distinct_runs(study_of(**STUDY)):
        if run.group.dataset.openml == dataset:
            texts = read_trace(Store(folder / "results"), run.id).trials["config"].to_pylist()
            val, test = planted_losses(run)
            ok = ~np.isnan(val)
            yield run, np.array([json.loads(text) for text in texts])[ok], val[ok], test[ok]


@pytest.mark.parametrize("dataset", [BINARY, REGRESSION])
def test_a_risk_is_the_shrunken_excess_moe_of_a_components_good_trials(folder, dataset):
    configs, excess = [], []
    for _, tried, val, test in runs_on(folder, dataset):
        tried, val, test = (values[test < DIVERGED] for values in (tried, val, test))
        good = (val[:, None] > val).sum(axis=1) <= (len(val) - 1) / 10
        moe = (test - val)[good]
        configs += list(tried[good])
        excess += list(moe - moe.mean())
    risks, expected = np.array(excess) / np.std(excess), {}
    for step in STEPS:
        choices = np.array([config[step] for config in configs])
        expected |= {f"{step}={c}": risks[choices == c].sum() / ((choices == c).sum() + 50) for c in set(choices)}
    assert max(map(abs, expected.values())) > 0.05
    # The file rounds to three decimals.
    assert lesson_of(folder, dataset)["risks"] == pytest.approx(expected, abs=0.00051)


@pytest.mark.parametrize("dataset", [BINARY, REGRESSION])
def test_the_best_configurations_are_the_winners_that_lead_their_split_on_the_test_rows(folder, dataset):
    winners = [
        (run.id, run.repetition, tried[val.argmin()], test[val.argmin()])
        for run, tried, val, test in runs_on(folder, dataset)
    ]
    ids, splits, configs, losses = map(np.array, zip(*winners, strict=True))
    beaten_by = ((splits[:, None] == splits) & (losses[:, None] > losses)).sum(axis=1)
    expected = np.lexsort((ids, losses, beaten_by))[:8]
    assert set(expected) != set(np.argsort(losses)[:8]), "The splits' luck must matter."
    assert lesson_of(folder, dataset)["best"] == list(configs[expected])


def test_a_store_with_one_trial_per_run_teaches_nothing(tmp_path):
    fill_store(Store(tmp_path / "results"), study_of(datasets=[BINARY], iterations=1))
    assert "too few trials" in in_process("experience", code=2, cwd=tmp_path)
    assert not (tmp_path / "experience.json").exists()

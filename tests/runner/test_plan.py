import pytest
from hypothesis import given
from hypothesis import strategies as st

from overtune_runner.study.bundles import bundle_runs
from overtune_runner.study.cost import bundle_seconds
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.reading import read_study
from overtune_runner.study.shards import cut_shards, default_shard_count
from support import ROOT, study_of


def ids(**settings):
    return [run.id for run in distinct_runs(study_of(**{"optimizers": ["bo-tho"], **settings}))]


@pytest.fixture(scope="module")
def full():
    return distinct_runs(read_study(ROOT / "studies/full.yaml"))


def test_the_full_study_has_the_published_size(full):
    assert len({run.id for run in full}) == 28_800
    assert sum(run.group.experiment.iterations * run.group.resampling.fits_per_trial for run in full) == 9_900_000


def test_the_full_study_is_cut_into_similar_shards_of_about_a_core_hour(full):
    shards = cut_shards(full, default_shard_count(full))
    shard_of = {run.id: number for number, shard in enumerate(shards) for run in shard}
    assert all(len({shard_of[run.id] for run in bundle}) == 1 for bundle in bundle_runs(full))
    assert all(len({run.group.dataset.key for run in shard}) == 1 for shard in shards)
    costs = [sum(map(bundle_seconds, bundle_runs(shard))) for shard in shards]
    assert costs == sorted(costs, reverse=True)
    assert costs[len(costs) // 2] > 1800 and costs[0] < 1.1 * 3600
    assert costs[0] < 2.5 * costs[len(costs) // 2]


def test_a_study_too_large_for_one_workflow_gets_longer_shards():
    runs = distinct_runs(study_of(datasets=list(range(100_000, 100_900)), repetitions=4))
    shards = cut_shards(runs, default_shard_count(runs))
    assert len(shards) == 1000
    assert max(map(len, shards)) <= 2 * min(map(len, shards))


@given(st.integers(1, 9), st.integers(1, 130))
def test_shards_hold_every_run_once(repetitions, count):
    runs = distinct_runs(study_of(datasets=[31, 6], resampling=["holdout", "cv"], repetitions=repetitions))
    shards = cut_shards(runs, count)
    assert len(shards) == count
    assert sorted(run.id for shard in shards for run in shard) == sorted(run.id for run in runs)


def test_ids_ignore_what_cannot_change_a_result():
    labelled = [{"name": "bo-tho", "label": "x", "noise_rate": 0.25}]
    assert ids() == ids(name="other") == ids(optimizers=labelled) == ids(predictions="none") == ids(metric="rmse")
    assert ids(repetitions=5)[:2] == ids(repetitions=2)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"iterations": 9},
        {"datasets": [2]},
        {"metric": "mae"},
        {"resampling": {"name": "holdout", "val_size": 50}},
        {"optimizers": [{"name": "bo-tho", "scale": "none"}]},
        {"limits": {"trial_seconds": 5}},
    ],
)
def test_ids_follow_what_can(change):
    assert ids(**change) != ids()


def test_optimizers_of_a_repetition_share_its_seed():
    runs = distinct_runs(study_of(repetitions=2))
    assert len({run.seed for run in runs}) == len({(run.repetition, run.seed) for run in runs}) == 2


def test_a_reserve_that_suits_only_a_small_table_can_be_planned():
    resampling = {"name": "holdout", "reserve": 110, "val_size": 20}
    assert default_shard_count(distinct_runs(study_of(datasets={"builtin": "iris"}, resampling=resampling))) == 2

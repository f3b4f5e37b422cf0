"""Each family does what it is for, on a problem that suits it."""

from itertools import groupby

import ConfigSpace as cs
import numpy as np
import pytest
from scipy.stats import qmc

from benchmarks.spaces import build_space
from contract import drive, on_small_space
from overtune_runner.data.sources import load_source
from overtune_runner.errors import OvertuneError
from overtune_runner.execution.job import carry_out
from overtune_runner.execution.scheduler import make_job
from overtune_runner.experience import Lesson, warm_start
from overtune_runner.optimizers.base import Proposal
from overtune_runner.study.plan import plan_runs
from overtune_warehouse.pareto import hypervolume
from support import ROOT, job_on, messy_frame, study_of

pytestmark = pytest.mark.filterwarnings("ignore")
NAMES = ("a", "b", "c", "d")


def cube():
    """Two parameters are never active, which spares SMAC's slow local search, as the built-in space does."""
    space = cs.ConfigurationSpace(dict.fromkeys((*NAMES, "y", "z"), (0.0, 1.0)) | {"on": ["no", "yes"]})
    space.add(
        [cs.EqualsCondition(space[name], space["on"], "yes") for name in "yz"],
        cs.ForbiddenEqualsClause(space["on"], "yes"),
    )
    return space


def bowl(config, fidelity):
    return sum((config[name] - 0.7) ** 2 for name in NAMES) + 0.1 * (1 - fidelity)


def best(name, budget, seeds=3, **options):
    runs = [drive(name, cube(), budget, bowl, seed, **options) for seed in range(seeds)]
    return np.mean([min(loss for proposal, loss in told if proposal.fidelity == 1) for told in runs])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(
            (name, {})
            for name in ("evolution", "bo", "bo-gp", "tpe", "halving", "hyperband", "bohb", "smac-hb", "dehb")
        ),
        ("bo-gp", {"acquisition": "lcb"}),
        ("tpe", {"batch": 5}),
    ],
)
def test_it_beats_random_search_at_equal_cost(name, options):
    # About one run of `bo` in twelve ends far from the optimum, which would decide a mean of three.
    assert best(name, 80, seeds=12 if name == "bo" else 3, **options) < 0.7 * best("random", 80, seeds=30)


@pytest.mark.parametrize("name", ["parego", "nsga2"])
def test_it_finds_a_better_front_than_random_search(name):
    def two_bowls(config, fidelity):
        shared = sum((config[name] - 0.7) ** 2 for name in NAMES[1:])
        return [config["a"] ** 2 + 2 * shared, (1 - config["a"]) ** 2 + 2 * shared]

    def volume(name, seeds):
        runs = (drive(name, cube(), 100, two_bowls, seed, objectives=["features"]) for seed in range(seeds))
        return np.mean([hypervolume(np.array([losses for _, losses in told])) for told in runs])

    assert volume(name, 3) > volume("random", 20) + 0.03


@pytest.mark.parametrize("name", ["pibo", "bopro"])
def test_a_good_prior_helps_and_a_bad_one_is_recovered_from(name):
    assert best(name, 16, prior=dict.fromkeys(NAMES, 0.65), prior_width=0.1) < 0.3 * best("bo", 16)
    misled = np.array([loss for _, loss in drive(name, cube(), 120, bowl, prior=dict.fromkeys(NAMES, 0.1))])
    by_chance = np.median([loss for _, loss in drive("random", cube(), 200, bowl)])
    assert np.median(misled[:16]) > 1.5 * by_chance and np.median(misled[-30:]) < by_chance / 2
    assert misled.min() < best("random", 60, seeds=30)


@pytest.mark.parametrize("name", ["hyperband", "bohb", "smac-hb", "dehb"])
def test_the_brackets_for_budget_8_and_rate_2(name):
    told = drive(name, cube(), 16, bowl, min_fidelity=1 / 8, rate=2)
    rungs = [(8 * fidelity, len(list(same))) for fidelity, same in groupby(proposal.fidelity for proposal, _ in told)]
    # The last bracket's four follow the third's two at the full budget.
    assert rungs[:9] == [(1, 8), (2, 4), (4, 2), (8, 1), (2, 6), (4, 3), (8, 1), (4, 4), (8, 2 + 4)]
    first, promoted = ([(loss, str(p.config)) for p, loss in part] for part in (told[:8], told[8:12]))
    assert {config for _, config in sorted(first)[:4]} == {config for _, config in promoted}


@pytest.mark.parametrize("name", ["bo", "tpe"])
def test_a_batch_is_proposed_before_any_of_its_answers(name):
    def proposals(changed_from):
        calls = iter(range(99))
        told = drive(
            name,
            build_space("binary", ["Ridge"]),
            60,
            lambda c, f: (c["Ridge:alpha"] / 20) * (-1 if next(calls) >= changed_from else 1),
            batch=15,
        )
        return [proposal for proposal, _ in told]

    plain = proposals(99)
    start = 15 + (sum(proposal.origin == "initial" for proposal in plain) or 15)
    changed = proposals(start)
    assert plain[: start + 15] == changed[: start + 15] and plain[start + 15 :] != changed[start + 15 :]
    assert sum(proposal.origin == "model" for proposal in plain[start : start + 15]) >= 8


def test_sobol_spreads_more_evenly_than_random_search():
    def discrepancy(name):
        space = cs.ConfigurationSpace(dict.fromkeys(NAMES, (0.0, 1.0)))
        return qmc.discrepancy([list(proposal.config.values()) for proposal, _ in drive(name, space, 64, bowl)])

    assert discrepancy("sobol") < discrepancy("random") / 3


def test_a_grid_has_every_legal_combination_or_is_refused():
    # By model: 2 scalings; 2 scalings x 3 depths; the exact solver and 3 rates. Each in 3 sizes.
    assert len(on_small_space("grid")) == (2 + 6 + 4) * 3
    with pytest.raises(OvertuneError, match="more than the budget of 40"):
        on_small_space("grid", points=4)


def test_a_warm_start_takes_each_datasets_best_that_fits_the_space():
    def lesson(task, count):
        space = build_space(task, ["LogisticRegression" if task == "binary" else "ARDRegression"])
        drawn = [Proposal.of(one).config for one in space.sample_configuration(count)]
        return Lesson(dataset="", openml_id=None, data_hash="", task=task, risks={}, best=drawn)

    a, other, b = lesson("binary", 3), lesson("regression", 2), lesson("binary", 2)
    assert warm_start([a, other, b], build_space("binary"), 16) == [a.best[0], b.best[0], a.best[1], b.best[1]]


@pytest.mark.parametrize(
    ("stop", "reason", "holds"),
    [
        ({"loss": 0.12}, "target loss", lambda losses: losses[-1] <= 0.12 < min(losses[:-1])),
        ({"patience": 6}, "no improvement", lambda losses: np.argmin(losses) == len(losses) - 7),
        ({"seconds": 1e-6}, "time", lambda losses: len(losses) == 1),
        ({"acquisition": 1e9}, "low acquisition", lambda losses: 15 + 8 <= len(losses) < 40),
        ({"acquisition": 1e-300}, "budget", lambda losses: len(losses) == 60),
    ],
)
def test_stopping_rules(stop, reason, holds, tmp_path):
    optimizer = "bo-gp" if "acquisition" in stop else "random"
    study = study_of(
        datasets=[{"problem": f"{ROOT}/examples/noisy_bowl.py:bowl"}], optimizers=optimizer, iterations=60, stop=stop
    )
    (run,) = plan_runs(study)
    finished = carry_out(make_job(run, load_source(run.group.dataset)), tmp_path)
    assert finished.stop_reason == reason and holds([trial.told_loss for trial in finished.trials])


def test_the_regret_bound_stops_a_search_on_noise(tmp_path):
    frame = messy_frame("binary", rows=100).select(
        "whole", "negative", y=np.random.default_rng(0).integers(2, size=100)
    )
    settings = {"optimizers": "random", "learners": ["Ridge"], "resampling": {"name": "cv", "folds": 5}}
    finished = carry_out(job_on(frame, "binary", **settings, iterations=60, stop={"regret": True}), tmp_path)
    assert finished.stop_reason == "regret bound" and 20 <= len(finished.trials) < 60


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optimizers": "grid"}, "over 100,000 points"),
        ({"optimizers": "nsga2"}, "needs `objectives`"),
        ({"optimizers": "pibo"}, "needs `prior`"),
        ({"optimizers": {"name": "hyperband", "batch": 4}}, "not to hyperband"),
        ({"optimizers": {"name": "hyperband", "min_fidelity": 0.5}}, "only one rung"),
        ({"optimizers": {"name": "parego", "objectives": ["accuracy"]}}, "the loss itself"),
        ({"optimizers": "tpe", "stop": {"acquisition": 0.1}}, "plain expected improvement"),
        ({"stop": {"regret": True}}, "needs the folds"),
        ({"datasets": {"problem": f"{ROOT}/examples/noisy_bowl.py:bowl"}}, "bo-tho needs a fitted model"),
    ],
)
def test_a_combination_that_makes_no_sense_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        study_of(**settings)

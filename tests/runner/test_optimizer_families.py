"""Each family does what it is for, on a problem that suits it."""

from itertools import groupby

import ConfigSpace as cs
import numpy as np
import pytest
from scipy import stats
from scipy.stats import qmc
from smac.intensifier import SuccessiveHalving

from benchmarks.spaces import build_space
from contract import drive, on_small_space
from overtune_runner.core.errors import OvertuneError
from overtune_runner.data.sources import load_source
from overtune_runner.execution.run_job import run_job
from overtune_runner.execution.scheduler import make_job
from overtune_runner.optimizers.base import Problem, Proposal
from overtune_runner.optimizers.experience import warm_start
from overtune_runner.optimizers.hyperband import Brackets
from overtune_runner.optimizers.priors import BoPro
from overtune_runner.storage.experience import DatasetMetadata
from overtune_runner.study.optimizer_spec import PriorSpec
from overtune_runner.study.plan import plan_runs
from overtune_warehouse.statistics.pareto import hypervolume
from support import ROOT, job_on, messy_frame, study_of

NAMES = ("a", "b", "c", "d")


def cube():
    return cs.ConfigurationSpace(dict.fromkeys(NAMES, (0.0, 1.0)))


def bowl(config, fidelity):
    return sum((config[name] - 0.7) ** 2 for name in NAMES) + 0.1 * (1 - fidelity)


def bests(name, budget, seeds, **options):
    runs = [drive(name, cube(), budget, bowl, seed, **options) for seed in range(seeds)]
    return np.array([min(loss for proposal, loss in told if proposal.fidelity == 1) for told in runs])


def best(name, budget, seeds=3, **options):
    return bests(name, budget, seeds, **options).mean()


def chance_of_random_search(losses, draws):
    """The chance that `draws` random points reach each loss. It is exact up to 0.09, and too high above that."""
    # A loss is reached inside a ball of four dimensions, whose radius is the loss's square root.
    volumes = (np.pi**2 / 2 * losses**2).clip(max=1)
    return 1 - (1 - volumes) ** draws


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ("evolution", "tpe", "smac-hb", "dehb")),
        ("tpe", {"batch": 5}),
        # About a quarter of their runs stall, so a few seeds would pass or fail by luck. The forest of `bo` sees no
        # slope beyond its trials and keeps a wrong coordinate, and the density of `bohb` closes in on a poor spot.
        *((name, {"seeds": 16}) for name in ("bo", "bohb")),
        ("bo-gp", {"budget": 30, "seeds": 2, "acquisition": "ei"}),
        # A confidence bound explores for longer, so its lead after 30 trials is smaller.
        ("bo-gp", {"budget": 30, "seeds": 5, "acquisition": "lcb"}),
    ],
)
@pytest.mark.slow
def test_it_beats_random_search_at_equal_cost(name, options):
    options = {"budget": 80, "seeds": 4} | options
    losses = bests(name, **options)
    assert losses.mean() < 0.7 * best("random", 80, seeds=30)
    # Random search itself meets that bound on a few lucky seeds, but it meets this one once in a thousand times.
    assert stats.combine_pvalues(chance_of_random_search(losses, options["budget"])).pvalue < 0.001


def test_random_search_does_as_well_as_chance_predicts():
    assert stats.kstest(chance_of_random_search(bests("random", 80, 60), 80), "uniform").pvalue > 0.01


@pytest.mark.parametrize(("name", "cost", "drawn"), [("halving", 81, 27 * 9), ("hyperband", 78, 9 * (9 + 5 + 3))])
def test_halving_finds_the_best_of_all_that_it_draws_where_low_fidelities_rank_truly(name, cost, drawn):
    every_draw = [loss for _, loss in drive("random", cube(), drawn, bowl, seed=0)]
    assert best(name, cost - 0.01, seeds=1) == min(every_draw) < min(every_draw[:20])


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
@pytest.mark.slow
def test_a_good_prior_helps_and_a_bad_one_is_recovered_from(name):
    assert best(name, 16, prior=dict.fromkeys(NAMES, 0.65), prior_width=0.1) < 0.3 * best("bo", 16)
    misled = np.array([loss for _, loss in drive(name, cube(), 200, bowl, prior=dict.fromkeys(NAMES, 0.1), beta=10)])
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


@pytest.mark.parametrize(("rate", "min_fidelity"), [(3, 0.1), (3, 1 / 81), (2, 0.05), (4, 0.25)])
def test_the_brackets_are_smacs(rate, min_fidelity):
    ours = Brackets(rate, min_fidelity)
    assert ours.top == SuccessiveHalving._get_max_iterations(rate, 1.0, min_fidelity * (1 - 1e-9))
    for bracket in range(ours.top + 1):
        budgets, sizes = SuccessiveHalving._compute_configs_and_budgets_for_stages(
            rate, 1, ours.top - bracket, ours.top
        )
        assert [size for _, size in ours.rungs(bracket)] == sizes
        assert [ours.fidelity(rung) for rung, _ in ours.rungs(bracket)] == pytest.approx(budgets)


@pytest.mark.parametrize("name", ["bo-gp", "parego", "bohb"])
@pytest.mark.slow
def test_it_heeds_each_answer_before_its_next_proposal(name):
    def proposals(spoiled):
        calls = iter(range(999))
        told = drive(name, cube(), 20, lambda c, f: bowl(c, f) * (-1 if next(calls) == spoiled else 1), **options)
        return [proposal for proposal, _ in told]

    options = {"min_fidelity": 1 / 27} if name == "bohb" else {}
    plain = proposals(None)
    losses = [bowl(proposal.config, proposal.fidelity) for proposal in plain]
    modelled = [place for place in range(6, 19) if plain[place].origin == "model"]
    # Making a trial the best changes nothing for bohb if it counts as good already.
    places = [place for place in modelled if losses[place - 1] > sorted(losses[:place])[4]][:2]
    assert places and all(proposals(place - 1)[place] != plain[place] for place in places)


def test_bo_gp_solves_branin():
    def branin(config, fidelity):
        x, y = config["x"], config["y"]
        return (y - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10

    space = cs.ConfigurationSpace({"x": (-5.0, 10.0), "y": (0.0, 15.0)})
    regrets = [min(loss for _, loss in drive("bo-gp", space, 30, branin, seed)) - 0.397887 for seed in range(3)]
    assert np.median(regrets) < 0.1


def test_pibo_starts_at_the_mode_of_its_prior_unless_that_is_forbidden():
    prior = {"learner": "RandomForest", "RandomForest:max_depth": 20, "scaler": "none"}
    assert prior.items() <= drive("pibo", build_space("binary"), 1, lambda c, f: 0, prior=prior)[0][0].config.items()
    assert len(drive("pibo", build_space("binary"), 8, lambda c, f: 0, prior={"learner": "MLP", "scaler": "none"})) == 8


def test_bopro_goes_by_the_ratio_of_its_good_and_bad_posteriors(tmp_path):
    space, spec = cs.ConfigurationSpace({"a": (0.0, 1.0)}), PriorSpec(name="bopro", prior={"a": 0.3}, beta=4)
    optimizer, X = BoPro(Problem(space, 20, 0, 1.0, tmp_path, spec=spec)), np.array([[0.4], [0.9]])
    optimizer.surrogate.predict = lambda points: (np.array([0.2, -0.5]), np.array([1.0, 4.0]))
    density = 0.9 * stats.truncnorm(-1.5, 3.5, 0.3, 0.2).pdf([0.3, 0.4, 0.9]) + 0.1
    prior, good = density[1:] / density[0], stats.norm.cdf([(1 - 0.2) / 1, (1 + 0.5) / 2])
    expected = prior * good**0.25 / ((1 - prior) * (1 - good) ** 0.25)
    assert np.exp(optimizer.acquisition(X, np.ones(2))(X)) == pytest.approx(expected)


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
        return DatasetMetadata(dataset="", openml_id=None, data_hash="", task=task, risks={}, best=drawn)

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
    finished = run_job(job_on_bowl("bo-gp" if "acquisition" in stop else "random", 60, stop), tmp_path)
    assert finished.stop_reason == reason and holds([trial.told_loss for trial in finished.trials])


def job_on_bowl(optimizer, iterations, stop):
    datasets = [{"problem": f"{ROOT}/examples/noisy_bowl.py:bowl"}]
    (run,) = plan_runs(study_of(datasets=datasets, optimizers=optimizer, iterations=iterations, stop=stop))
    return make_job(run, load_source(run.group.dataset))


@pytest.mark.parametrize("name", ["bo", "smac", "tpe"])
def test_patience_counts_from_the_end_of_an_initial_design_of_the_given_size(name, tmp_path):
    trials = run_job(job_on_bowl({"name": name, "initial_trials": 25}, 60, {"patience": 2}), tmp_path).trials
    design = [trial.origin for trial in trials].index("model")
    best = np.argmin([trial.told_loss for trial in trials]) + 1
    assert 25 <= design <= 27 and len(trials) == max(best, design) + 2


@pytest.mark.parametrize("name", ["bo", "smac"])
@pytest.mark.slow
def test_a_design_takes_a_quarter_of_a_budget_in_seconds(name, tmp_path, monkeypatch):
    def lap(self, stage):
        self._seconds[stage] += 100

    monkeypatch.setattr("overtune_runner.core.stopwatch.Stopwatch.lap", lap)
    finished = run_job(job_on_bowl(name, 100_000, {"seconds": 1150}), tmp_path)
    origins = [trial.origin for trial in finished.trials]
    assert (len(origins), origins.count("initial"), finished.ran_out_of_time) == (12, 3, True) and "model" in origins


def test_the_regret_bound_stops_a_search_on_noise(tmp_path):
    frame = messy_frame("binary", rows=100).select(
        "whole", "negative", y=np.random.default_rng(0).integers(2, size=100)
    )
    settings = {"optimizers": "random", "learners": ["Ridge"], "resampling": {"name": "cv", "folds": 5}}
    finished = run_job(job_on(frame, "binary", **settings, iterations=60, stop={"regret": True}), tmp_path)
    assert finished.stop_reason == "regret bound" and 20 <= len(finished.trials) < 40
    settings["optimizers"] = {"name": "bo", "initial_trials": 50}
    finished = run_job(job_on(frame, "binary", **settings, iterations=99, stop={"regret": True}), tmp_path)
    assert finished.stop_reason == "regret bound" and "model" in {trial.origin for trial in finished.trials}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optimizers": "grid"}, "over 100,000 points"),
        ({"optimizers": {"name": "bo", "initial_trials": 250}}, "must be below `iterations`"),
        ({"optimizers": "nsga2"}, "needs `objectives`"),
        ({"optimizers": "pibo"}, "needs `prior`"),
        ({"optimizers": {"name": "hyperband", "batch": 4}}, "not to hyperband"),
        ({"optimizers": {"name": "hyperband", "min_fidelity": 0.5}}, "only one rung"),
        ({"optimizers": {"name": "parego", "objectives": ["accuracy"]}}, "the loss itself"),
        ({"optimizers": "tpe", "stop": {"acquisition": 0.1}}, "plain expected improvement"),
        ({"stop": {"regret": True}}, "needs the folds"),
        (
            {"datasets": {"problem": f"{ROOT}/examples/noisy_bowl.py:bowl"}, "optimizers": "bo-tho"},
            "bo-tho needs a fitted model",
        ),
    ],
)
def test_a_combination_that_makes_no_sense_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        study_of(**settings)

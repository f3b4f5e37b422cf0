"""`bo` and its parts, each against something independent."""

import ConfigSpace as cs
import numpy as np
import pytest
from scipy import stats
from sklearn.tree import DecisionTreeRegressor
from smac import HyperparameterOptimizationFacade, Scenario
from smac.acquisition.function import LCB
from smac.runhistory import TrialValue

from benchmarks.spaces import build_space
from contract import drive, small_space
from overtune_runner.core.ids import derive_seed
from overtune_runner.core.types import TASKS
from overtune_runner.optimizers import acquisition, forest
from overtune_runner.optimizers.base import Problem
from overtune_runner.optimizers.forest import Forest, log_scaled
from overtune_runner.optimizers.local_search import LocalSearch
from overtune_runner.optimizers.smac.gaussian_process import MaternProcess
from overtune_runner.optimizers.vectors import decode, encode, sample_vectors


def rugged(config, fidelity=1):
    """Ties and negative values, as error rates and thresholdout give."""
    return (derive_seed(config["learner"]) % 7 + derive_seed(config["scaler"]) % 3) / 10 - 0.2


def proposals(name, space, budget, loss=rugged, **options):
    return [proposal for proposal, _ in drive(name, space, budget, loss, **options)]


@pytest.mark.slow
def test_smac_proposes_what_the_untouched_facade_does(tmp_path):
    scenario = Scenario(build_space("binary", ["Ridge"]), "run", tmp_path, deterministic=True, n_trials=10, seed=1)
    facade = HyperparameterOptimizationFacade(scenario, logging_level=False)
    for ours in proposals("smac", build_space("binary", ["Ridge"]), 10):
        trial = facade.ask()
        assert dict(trial.config) == ours.config
        facade.tell(trial, TrialValue(rugged(ours.config)))


@pytest.mark.filterwarnings("ignore:ks_2samp. Exact calculation unsuccessful")
@pytest.mark.parametrize("task", TASKS)
def test_array_sampling_has_configspaces_distribution(task):
    space = build_space(task)
    space.seed(1)
    ours, theirs = sample_vectors(space, 3000, 2), np.array([c.get_array() for c in space.sample_configuration(3000)])
    assert stats.ks_2samp(np.nan_to_num(ours, nan=-1), np.nan_to_num(theirs, nan=-1)).pvalue.min() > 0.01 / len(space)


def test_a_tree_splits_numbers_where_scikit_learns_does(monkeypatch):
    random = np.random.default_rng(0)
    X = random.random((60, 3))
    costs = X[:, 0] * X[:, 1] + random.random(60) / 9
    ours = Forest(cs.ConfigurationSpace(dict.fromkeys("abc", (0.0, 1.0))), seed=3)
    targets = ours.fit(X, costs)
    weights = np.bincount(np.random.RandomState(3).randint(60, size=60), minlength=60)
    theirs = DecisionTreeRegressor(max_depth=2, random_state=0).fit(X, targets, weights).tree_
    for node, their_node in enumerate((0, theirs.children_left[0], theirs.children_right[0])):
        drawn = (
            X[weights > 0]
            if not node
            else X[(weights > 0) & ((X[:, theirs.feature[0]] > theirs.threshold[0]) == node - 1)]
        )
        sides = drawn[:, ours._features[0, node]] > ours._numbers[0, node]
        assert (
            stats.pearsonr(sides, drawn[:, theirs.feature[their_node]] > theirs.threshold[their_node])[0] ** 2 > 0.999
        )
    # A tree is grown until it is pure, so the mean is right wherever all trees drew the trial.
    mean, variance = ours.predict(X)
    assert stats.spearmanr(mean, targets).statistic > 0.95 and variance.min() >= forest.TINY


def test_a_tree_splits_choices_into_subsets_and_is_unsure_of_unseen_ones():
    model = Forest(cs.ConfigurationSpace({"choice": list("abcdefg")}), seed=0)
    X = np.tile(np.arange(6.0), 20)[:, None]
    targets = model.fit(X, X[:, 0] % 2 + X[:, 0] // 5 / 100)
    # As ordered numbers, these choices could not be parted by the first split.
    assert all(list(sides[:6]) == [False, True] * 3 for sides in model._goes_right[:, 0])
    mean, variance = model.predict(np.arange(7.0)[:, None])
    assert (
        mean[:6] == pytest.approx(np.log(np.exp(targets[:6]) + 1e-10)) and variance[:6].max() < 1e-9 < 1 < variance[6]
    )


def test_costs_are_scaled_as_smac_scales_them():
    # The 5th percentile is 0.12, so zero lies at 0.08 and the range is 0.42.
    assert np.exp(log_scaled(np.array([0.1, 0.2, 0.3, 0.4, 0.5]))) == pytest.approx(np.array([2, 12, 22, 32, 42]) / 42)


def test_the_acquisition_functions_equal_their_definitions():
    mean, variance, normal = np.array([0.3]), np.array([0.49]), stats.norm(0.3, 0.7)
    assert acquisition.expected_improvement(mean, variance, 0.1) == pytest.approx(
        normal.expect(lambda y: 0.1 - y, ub=0.1)
    )
    expected = normal.expect(lambda y: np.exp(0.1) - np.exp(y), ub=0.1)
    assert acquisition.expected_improvement_of_logs(mean, variance, 0.1) == pytest.approx(expected)
    smacs = LCB()
    smacs.update(type("Model", (), {"predict_marginalized": lambda self, X: (mean, variance)})(), num_data=9)
    assert acquisition.confidence_bound(mean, variance, 4, 9) == pytest.approx(smacs._compute(np.zeros((1, 4))))


@pytest.mark.parametrize("space", [small_space(), build_space("binary", ["Ridge", "GaussianNB"])])
def test_the_gaussian_process_predicts_as_smacs_does(space, tmp_path):
    X = sample_vectors(space, 400, 0)
    process = MaternProcess(Problem(space, 50, 0, 1.0, tmp_path))
    process.fit(X[:40], np.nansum(X[:40], axis=1) + np.random.default_rng(0).random(40))
    for ours, smacs in zip(process.predict(X[40:]), process.model.predict_marginalized(X[40:]), strict=True):
        assert ours == pytest.approx(smacs.ravel(), rel=1e-4, abs=1e-6) and ours.std() > 0


@pytest.mark.parametrize("space", [small_space(), build_space("regression")])
def test_every_neighbour_is_legal_and_one_exchange_away(space):
    points = sample_vectors(space, 12, 0)
    origins, neighbours, turns = LocalSearch(space, 0).neighbours(points)
    for origin, vector in zip(origins[turns < np.inf], neighbours[turns < np.inf], strict=True):
        before, after = decode(space, points[origin]), decode(space, vector)
        assert dict(cs.Configuration(space, after)) == after
        assert sum(before[name] != after[name] for name in before.keys() & after.keys()) == 1
        assert all(after[name] == pytest.approx(space[name].default_value) for name in after.keys() - before.keys())


def test_neighbours_are_as_many_and_as_near_as_in_smac():
    space = cs.ConfigurationSpace({"choice": list("abcde"), "few": (1, 6), "many": (0, 1000), "real": (0.0, 1.0)})
    space.add(cs.Categorical("size", list("SML"), ordered=True), cs.Integer("wide", (0, 10**9)))
    point = encode(space, [{"choice": "a", "few": 2, "many": 500, "real": 0.5, "size": "S", "wide": 5 * 10**8}])
    _, neighbours, _ = LocalSearch(space, 0).neighbours(point.repeat(200, axis=0))
    steps = neighbours - point
    assert ((steps != 0).sum(axis=0) / 200).tolist() == [4, 5, 8, 8, 1, 8]
    assert [steps[steps[:, column] != 0, column].std() for column in (2, 3, 5)] == pytest.approx([0.05] * 3, rel=0.07)


def test_a_walk_changes_the_learner_and_climbs_in_a_conditional_space():
    space = build_space("binary")
    position = space.index_of["Ridge:alpha"]
    ends = LocalSearch(space, 0).climb(sample_vectors(space, 20, 0), lambda X: np.nan_to_num(X[:, position], nan=-1))
    assert ends[:, position].min() > 0.99


@pytest.mark.parametrize(
    ("name", "options"),
    [("bo", {}), ("bo", {"acquisition": "lcb"}), ("bo-gp", {}), ("smac-hb", {}), ("parego", {})]
    + [(name, {"prior": {"learner": "Ridge", "Ridge:alpha": 1.0}}) for name in ("pibo", "bopro")],
)
def test_model_based_proposals_are_the_ends_of_walks_that_moved(name, options, monkeypatch):
    space, climb, reached = build_space("binary"), LocalSearch.climb, []

    def recording(self, starts, score):
        ends = climb(self, starts, score)
        reached.extend(decode(space, end) for end in ends[score(ends) > score(starts)])
        return ends

    monkeypatch.setattr(LocalSearch, "climb", recording)
    modelled = [proposal.config for proposal in proposals(name, space, 14, **options) if proposal.origin == "model"]
    assert sum(config in reached for config in modelled) > len(modelled) / 2


def test_bo_has_smacs_design_and_share_of_random_proposals():
    origins = [proposal.origin for proposal in proposals("bo", build_space("binary"), 250)]
    design = origins.count("initial")
    assert 52 <= design <= 62 and set(origins[:design]) == {"initial"}
    assert stats.binomtest(origins.count("random"), 250 - design, 0.2).pvalue > 0.01


def test_bo_finds_what_random_search_does_not():
    def late_loss(name):
        return np.mean([rugged(proposal.config) for proposal in proposals(name, build_space("binary"), 80)[40:]])

    assert late_loss("bo") < late_loss("random") - 0.1


def test_bo_survives_tied_losses_in_the_billions_and_diverged_ones():
    assert len(proposals("bo", build_space("regression"), 16, lambda config, _: 3e9)) == 16
    assert len(proposals("bo", build_space("regression"), 40, lambda config, _: 1e300 ** max(0, rugged(config)))) == 40

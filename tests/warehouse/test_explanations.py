"""Importance, tunability and partial dependence recover planted effects."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from moocore import is_nondominated

from benchmarks.spaces import build_space
from overtune_runner.analysis.explanations.trials import explain
from overtune_runner.optimizers.base import Proposal
from overtune_runner.space.learners import LEARNERS
from overtune_warehouse.statistics.pareto import hypervolume

pytestmark = pytest.mark.xdist_group("explanations")


def explained(learners, count, losses_of):
    space, random = build_space("binary", learners), np.random.default_rng(0)
    space.seed(0)
    configs = [Proposal.of(drawn).config for drawn in space.sample_configuration(count)]
    losses = np.array([losses_of(config) for config in configs]) + random.normal(0, 0.01, (count, 2))
    tables = explain(space, "binary", list(map(json.dumps, configs)), losses, np.arange(count) % 10, 0.5)
    return configs, {name: pl.DataFrame(rows, infer_schema_length=None) for name, rows in tables.items()}


@pytest.mark.slow
def test_a_parameter_of_one_learner_ranks_first_and_shows_its_trials():
    configs, tables = explained(LEARNERS, 4000, lambda c: [0.2 + c.get("KNeighbors:n_neighbors", 0) / 400] * 2)
    first = tables["importance"].filter(target="test_loss").sort("importance").row(-1, named=True)
    assert first["parameter"] == "KNeighbors:n_neighbors" and first["importance"] > 0.7
    assert first["trials"] == sum(config["learner"] == "KNeighbors" for config in configs)


@pytest.fixture(scope="module")
def planted():
    def losses(config):
        # Depth has variance (25² - 1) / 12 / 100², and the solver only flatters validation.
        test = (
            0.3 + (config.get("DecisionTree:max_depth", 13) - 13) / 100 + 0.1 * (config["encoder"] == "OneHotEncoder")
        )
        return test - 0.1 * (config.get("Ridge:solver") == "saga"), test

    return explained(["DecisionTree", "Ridge"], 3000, losses)[1]


def test_importance_matches_the_planted_variances(planted):
    test = {row["parameter"]: row for row in planted["importance"].filter(target="test_loss").to_dicts()}
    depth, encoder = 52 / 100**2, 0.05**2
    assert test["DecisionTree:max_depth"]["importance"] == pytest.approx(depth / (depth + encoder), abs=0.04)
    assert test["encoder"]["variance_share"] == pytest.approx(encoder / (depth / 2 + encoder), abs=0.04)
    assert test["Ridge:solver"]["importance"] < 0.01
    moe = planted["importance"].filter(target="moe").sort("importance").row(-1, named=True)
    assert moe["parameter"] == "Ridge:solver" and moe["importance"] > 0.8


def test_partial_dependence_follows_the_planted_line_in_regions_that_cover_it(planted):
    rows = planted["partial_dependence"].filter(parameter="DecisionTree:max_depth")
    whole = rows.filter(region="everywhere")
    assert whole["test_loss"].to_list() == pytest.approx((0.35 + (whole["value"] - 13) / 100).to_list(), abs=0.035)
    assert 2 < rows["region"].n_unique() <= 5 and (whole["test_loss_sd"] < 0.03).all()
    spreads = rows.group_by("region").agg(pl.mean("val_loss_sd"))["val_loss_sd"]
    assert spreads.min() < whole["val_loss_sd"].mean() < spreads.max()


def gains_of(tables):
    return {(row["learner"], row["parameter"]): row["gain"] for row in tables["tunability"].to_dicts()}


def test_tunability_finds_the_true_gain_over_scikit_learns_defaults():
    def losses(config):
        # Both ends are flat, so a forest can fit them. From the middle of the range, the gain would be 0.12.
        depth = config["DecisionTree:max_depth"]
        return [0.18 if depth < 7 else 0.3 if depth < 20 else 0.42] * 2

    tables = explained(["DecisionTree"], 3000, losses)[1]
    # The default is an unlimited depth, which counts as the deepest.
    assert tables["tunability"]["default_loss"][0] == pytest.approx(0.42, abs=0.01)
    expected = {None: 0.24, "DecisionTree:max_depth": 0.24}
    for (_, parameter), gain in gains_of(tables).items():
        assert gain == pytest.approx(expected.pop(parameter, 0), abs=0.01)
    assert not expected


def test_another_learners_trials_do_not_shrink_a_parameters_gain(planted):
    gains = gains_of(planted)
    assert gains["DecisionTree", "DecisionTree:max_depth"] == pytest.approx(gains["DecisionTree", None], abs=0.015)
    # The line falls by 0.24. Each leaf averages a few depths, which costs up to two of its steps at either end.
    assert 0.2 < gains["DecisionTree", "DecisionTree:max_depth"] < 0.24 and 0.2 < gains["DecisionTree", None] < 0.24
    assert abs(gains["Ridge", None]) < 0.015
    best = planted["candidates"].filter(learner="DecisionTree").sort("relative_loss")["config"][0]
    assert json.loads(best)["max_depth"] <= 3


@given(st.integers(1, 4), st.integers(1, 12), st.integers(0, 999))
def test_fronts_and_hypervolumes_equal_counting(dimensions, count, seed):
    points = np.random.default_rng(seed).integers(6, size=(count, dimensions)) / 5
    cells = (np.indices([5] * dimensions).reshape(dimensions, -1).T + 0.5) / 5
    assert hypervolume(points) == pytest.approx((points[:, None] <= cells).all(axis=2).any(axis=0).mean())
    undominated = {tuple(p) for p in points if not ((points <= p).all(axis=1) & (points < p).any(axis=1)).any()}
    assert sorted(map(tuple, points[is_nondominated(points)])) == sorted(undominated)

import numpy as np
import pytest
from ConfigSpace import Configuration, ConfigurationSpace

from benchmarks.spaces import build_space
from overtune_runner.aliases import TASKS
from overtune_runner.naming import derive_seed
from overtune_runner.optimizers.base import Problem, optimizer_class
from overtune_runner.optimizers.vectors import sample_vectors

pytestmark = pytest.mark.filterwarnings("ignore")


def proposals(name, space, budget, folder, loss, seed=5, scale=1.0):
    optimizer, asked = optimizer_class(name)(Problem(space, budget, seed, scale, folder)), []
    while len(asked) < budget and (proposal := optimizer.ask()):
        asked.append(proposal)
        optimizer.tell(loss(proposal.config))
    return asked


def rugged(config):
    """Ties and negative values, as error rates and thresholdout give."""
    return (derive_seed(config["learner"]) % 7 + derive_seed(config["scaler"]) % 3) / 10 - 0.2


def test_bo_proposes_exactly_what_stock_smac_does(tmp_path):
    fast, stock = (proposals(name, build_space("regression"), 24, tmp_path, rugged) for name in ("bo", "smac"))
    assert fast == stock
    assert {proposal.origin for proposal in fast} == {"initial", "model", "random"}


def test_bo_keeps_smacs_local_search_where_it_can_move(tmp_path):
    fast, stock = (
        proposals(name, ConfigurationSpace({"x": (0.0, 1.0), "y": (0.0, 1.0)}), 10, tmp_path, lambda c: c["x"])
        for name in ("bo", "smac")
    )
    assert fast == stock


@pytest.mark.parametrize("task", TASKS)
def test_array_sampling_equals_configspaces(task):
    ours, theirs = build_space(task), build_space(task)
    ours.seed(1), theirs.seed(1)
    expected = [configuration.get_array() for configuration in theirs.sample_configuration(500)]
    np.testing.assert_array_equal(sample_vectors(ours, 500).T, expected)
    assert ours.random.rand() == theirs.random.rand()


@pytest.mark.parametrize("name", ["random", "bo"])
def test_proposals_are_legal_and_follow_the_seed(name, tmp_path):
    space = build_space("multiclass")
    first, again, other = (proposals(name, space, 20, tmp_path, rugged, seed) for seed in (1, 1, 2))
    assert first == again != other
    for proposal in first:
        Configuration(space, proposal.config).check_valid_configuration()


def test_bo_finds_what_random_search_does_not(tmp_path):
    def late_loss(name):
        asked = proposals(name, build_space("binary"), 80, tmp_path, rugged)
        return np.mean([rugged(proposal.config) for proposal in asked[40:]])

    assert late_loss("bo") < late_loss("random") - 0.1


def test_bo_ends_when_the_space_is_exhausted(tmp_path):
    space = ConfigurationSpace({"a": ["x", "y", "z"], "b": ["u", "v"]})
    asked = proposals("bo", space, 50, tmp_path, lambda config: ord(config["a"]))
    assert len(asked) == len({tuple(proposal.config.items()) for proposal in asked}) == 6


def test_bo_survives_tied_losses_in_the_billions(tmp_path):
    asked = proposals("bo", build_space("regression"), 16, tmp_path, lambda config: 3e9, scale=3e9)
    assert len(asked) == 16

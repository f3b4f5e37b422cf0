"""Regret and overtuning count only the highest fidelity."""

import polars as pl
import pytest

from overtune_runner.core.incumbents import with_incumbents
from overtune_runner.storage.store import Store
from overtune_warehouse.reading import Warehouse
from support import overtune, write_study

# Fewer rows flatter a trial here, on the validation and the test side alike.
PROBLEM = """
from ConfigSpace import ConfigurationSpace
import overtune

space = ConfigurationSpace({"x": (0.0, 1.0)})
honest = overtune.Benchmark(space, lambda config, fidelity, seed: (config["x"] + fidelity,) * 2, 2)
"""


@pytest.mark.slow
def test_hyperband_does_not_overtune_when_validation_equals_test(tmp_path):
    (tmp_path / "problem.py").write_text(PROBLEM)
    settings = {"optimizers": ["hyperband", "dehb"], "repetitions": 2, "iterations": 40}
    study = write_study(tmp_path, datasets={"problem": "problem.py:honest"}, **settings)
    overtune("run", study, "--store", tmp_path / "store", "--jobs", 1)
    query = Warehouse(Store(tmp_path / "store")).query
    assert query("SELECT count(DISTINCT fidelity) FROM trials").item() == 3
    for table in ("runs", "progress", "curves", "summary"):
        assert query(f"SELECT max(abs(regret)), max(abs(overtuning)) FROM {table}").row(0) == (0, 0)


def test_the_worked_example_is_not_disturbed_by_lower_fidelities():
    trials = pl.DataFrame(
        {
            "fidelity": [0.5, 1, 1, 0.5, 1, 1],
            "val_loss": [0.1, 0.30, 0.25, 0.05, 0.27, 0.20],
            "test_loss": [0.1, 0.32, 0.26, 0.05, 0.22, 0.29],
        }
    ).with_columns(run_id=pl.lit("a"), iteration=pl.int_range(1, 7), origin=pl.lit("model"))
    found = with_incumbents(trials)
    assert found["incumbent"].to_list() == [1, 2, 3, 3, 3, 6]
    assert found["best_test_loss"].to_list() == pytest.approx([0.1, 0.32, 0.26, 0.26, 0.22, 0.22])
    assert found["best_incumbent_test_loss"].to_list() == pytest.approx([0.1, 0.32, 0.26, 0.26, 0.26, 0.26])
    assert found["first_incumbent_test_loss"].to_list() == pytest.approx([0.1] + [0.32] * 5)

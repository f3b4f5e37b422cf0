"""What the layout of the code promises: light imports, a steady fingerprint, options in their place, true examples."""

import doctest
import runpy
import shutil
import subprocess
import sys

import pytest

import overtune
from overtune_runner.core.errors import OvertuneError
from overtune_runner.study.reading import read_study
from support import ROOT, write_study

FIT = """
import sys
from sklearn.datasets import load_iris
import overtune

overtune.TunedClassifier(iterations=2).fit(*load_iris(return_X_y=True))
print(*{name.partition(".")[0] for name in sys.modules})
"""


def test_fitting_an_estimator_loads_neither_the_object_store_nor_smac():
    loaded = set(subprocess.check_output([sys.executable, "-c", FIT], text=True).split())
    assert "overtune_runner" in loaded and not loaded & {"obstore", "smac"}


@pytest.mark.parametrize(
    ("file", "old", "new", "changes"),
    [
        pytest.param("build/derive.py", '"""', '"""Reworded. ', False, id="a module's docstring"),
        pytest.param(
            "build/ingest.py", ':\n    """', ':\n    """Reworded.\n\n    ', False, id="a function's docstring"
        ),
        pytest.param("build/ingest.py", "\ndef ", "\n# A remark.\ndef ", False, id="a comment"),
        pytest.param("models/tables/summary.sql", "SELECT", "SELECT -- A remark.\n", False, id="a comment in SQL"),
        pytest.param("output/wording.py", "\ndef ", "\nADDED = 1\ndef ", False, id="wording"),
        pytest.param("models/tables/summary.sql", "avg(", "max(", True, id="a model"),
        # The warehouse stores a model's first comment as its description.
        pytest.param("models/tables/summary.sql", "-- ", "-- Reworded. ", True, id="a model's description"),
        pytest.param("build/ingest.py", "DIVERGENCE = ", "DIVERGENCE = 2 * ", True, id="build code"),
        pytest.param("statistics/pareto.py", "1.1 * ", "1.2 * ", True, id="statistics"),
    ],
)
def test_the_fingerprint_follows_only_what_shapes_the_warehouse(file, old, new, changes, tmp_path):
    def fingerprint():
        return runpy.run_path(str(copy / "models/__init__.py"))["fingerprint"]()

    package = ROOT / "warehouse/overtune_warehouse"
    copy = shutil.copytree(package, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    before, text = fingerprint(), (copy / file).read_text(encoding="utf-8")
    assert old in text
    (copy / file).write_text(text.replace(old, new, 1), encoding="utf-8")
    assert (fingerprint() != before) == changes


@pytest.mark.parametrize(
    ("key", "name", "option", "takers"),
    [
        ("optimizers", "random", {"acquisition": "lcb"}, ["bo", "bo-tho", "smac", "bo-gp", "smac-hb", "parego"]),
        ("optimizers", "bo", {"population": 5}, ["evolution", "nsga2"]),
        ("optimizers", "tpe", {"rate": 2}, ["halving", "hyperband", "bohb", "smac-hb", "dehb"]),
        ("optimizers", "hyperband", {"prior_width": 0.1}, ["pibo", "bopro"]),
        ("resampling", "holdout", {"folds": 5}, ["cv"]),
    ],
)
def test_an_option_in_the_wrong_place_is_refused_with_those_that_take_it(key, name, option, takers, tmp_path):
    def read(name):
        needed = {"prior": {"learner": "Ridge"}} if name == "pibo" else {}
        entry = {"name": name, **option, **needed}
        return read_study(write_study(tmp_path, datasets=[31], **{key: [entry]}))

    with pytest.raises(OvertuneError, match=f"`{next(iter(option))}` applies to {', '.join(takers)}, not to {name}"):
        read(name)
    assert read(takers[0])


@pytest.mark.parametrize("name", overtune.__all__)
def test_the_examples_of_a_public_name_run_as_written(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(verbose=False)
    tests = doctest.DocTestFinder().find(getattr(overtune, name), name, globs={})
    assert any(test.examples for test in tests)
    assert not sum(runner.run(test).failed for test in tests)

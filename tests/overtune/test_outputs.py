"""overtune replaces only what it wrote itself for the same thing, and publishes no cell of the user's data."""

import base64
import os
import re
import shutil
import subprocess
from inspect import signature

import duckdb
import polars as pl
import pytest

from benchmarks.synthetic import fill_store
from overtune.cli.main import COMMANDS, function_of
from overtune_runner.storage.store import Store
from support import COMMAND, ROOT, in_process, study_of, write_study

MODEL = ROOT / "tests/stored/model-1"
# Each command that has --out, with a file that it would write into a folder.
WRITERS = {
    "tune": (["tune", ROOT / "tests/cases/zip.csv", "--target", "y", "--iterations", 1], "report.json"),
    "predict": (["predict", MODEL, MODEL / "rows.csv"], None),
    "report": (["report"], "tables/results.tex"),
    "export": (["export"], "study.yaml"),
    "export for smac": (["export", "--format", "smac"], "notes.txt"),
    "experience": (["experience"], None),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    in_process(
        "run",
        write_study(
            folder, datasets={"builtin": "iris"}, optimizers="random", learners=["Ridge"], iterations=30, repetitions=2
        ),
        cwd=folder,
    )
    return folder / "results"


@pytest.fixture
def folder(tmp_path, results):
    shutil.copytree(results, tmp_path / "results")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_command_with_an_out_is_tried():
    functions = {name: function_of(name) for name in COMMANDS}
    having = {name for name, function in functions.items() if "out" in signature(function).parameters}
    assert having == {arguments[0] for arguments, _ in WRITERS.values()}


@pytest.mark.parametrize("name", WRITERS)
def test_a_users_file_and_folder_survive_and_an_own_output_is_replaced(name, folder):
    arguments, inner = WRITERS[name]
    for path in (folder / "mine/file.csv", folder / "mine/folder.csv" / (inner or "a.txt")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("prediction\n1\n")
    before = contents(folder / "mine")
    for out in ("mine/file.csv", "mine/folder.csv"):
        assert "another --out" in in_process(*arguments, "--out", out, code=2, cwd=folder)
    assert contents(folder / "mine") == before

    for _ in range(2):
        in_process(*arguments, "--out", "own.csv", cwd=folder)
    edited = next(path for path in contents(folder / "own.csv") if path.name[0] != ".") if inner else folder / "own.csv"
    edited.write_text("edited by the user")
    assert "has changed since" in in_process(*arguments, "--out", "own.csv", code=2, cwd=folder)
    assert edited.read_text() == "edited by the user"


def test_an_output_for_another_thing_is_not_replaced(folder):
    tune = ["tune", ROOT / "tests/cases/empty-column.csv", "--iterations", 1, "--out", "."]
    in_process(*tune, "--target", "y", cwd=folder)
    assert "belongs to a model for the target 'y'" in in_process(*tune, "--target", "a", code=2, cwd=folder)
    in_process("export", cwd=folder)
    fill_store(Store(folder / "results"), study_of(name="other", datasets=[31], iterations=5))
    assert "the export of the study 'test'" in in_process("export", "--study", "other", code=2, cwd=folder)


def test_a_users_own_database_in_the_store_survives(folder):
    (file := folder / "results/warehouse.duckdb").unlink()
    with duckdb.connect(file) as db:
        db.execute("CREATE TABLE mine AS SELECT 1")
    before = file.read_bytes()
    assert "overtune did not build" in in_process("build", code=2, cwd=folder) and file.read_bytes() == before


@pytest.mark.slow
def test_an_export_that_fails_midway_can_be_repeated(folder, monkeypatch):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("overtune_warehouse.output.export._write_study", full_disk)
        assert "No space left" in in_process("export", code=75, cwd=folder)
    in_process("export", cwd=folder)
    assert in_process(
        "sql", "SELECT count(*) FROM trials", "--store", "export", "--format", "csv", cwd=folder
    ).endswith("\n60\n")
    in_process("export", cwd=folder)


@pytest.mark.parametrize("command", [["build"], ["stage", "study.yaml"]])
def test_a_read_only_store_is_the_inputs_fault(command, folder):
    write_study(folder, name="new", datasets={"builtin": "iris"})
    (folder / "results/warehouse.duckdb").unlink()
    subprocess.run(["chmod", "-R", "a-w", folder / "results"], check=True)
    # Root would write there all the same.
    bound = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    done = subprocess.run([*bound, *COMMAND, *command], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 2 and "Permission denied" in done.stderr


LEAKY = """
import overtune
from ConfigSpace import ConfigurationSpace
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder


def quote(rows):
    raise RuntimeError(f"cannot use {rows.to_numpy().tolist()}")


def build(config, context):
    fine = OneHotEncoder(handle_unknown="ignore")
    steps = {"unknown": OneHotEncoder(), "quote": FunctionTransformer(quote), "fine": fine}
    return make_pipeline(make_column_transformer((steps[config["step"]], ["amount", "email"])), Ridge(config["alpha"]))


SPACE = overtune.SearchSpace(ConfigurationSpace({"step": ["unknown", "quote", "fine"], "alpha": (0.1, 1.0)}), build)
"""


@pytest.mark.slow
def test_no_cell_of_a_table_whose_trials_fail_reaches_the_export_or_the_report(tmp_path):
    marker, rows = "7391739", range(120)
    frame = pl.DataFrame(
        {
            "email": [f"{marker}{row}@example.org" for row in rows],
            "amount": [float(f"{marker}{row}.5") for row in rows],
            "y": [f"{marker}-{row % 2}" for row in rows],
        }
    )
    frame.write_csv(tmp_path / "people.csv")
    (tmp_path / "leaky.py").write_text(LEAKY.replace("Ridge", "RidgeClassifier"))
    dataset = {"path": "people.csv", "target": "y", "keep": ["email"]}
    study = write_study(
        tmp_path, datasets=dataset, space="leaky.py:SPACE", optimizers="random", iterations=12, repetitions=2
    )
    in_process("run", study, "--jobs", 1, cwd=tmp_path)
    errors = "SELECT DISTINCT error FROM trials"
    assert in_process("sql", errors, cwd=tmp_path).count(marker) > 1
    for command in (["export"], ["export", "--format", "smac", "--out", "smac"], ["report"]):
        in_process(*command, cwd=tmp_path)
    published = [item for name in ("export", "smac", "report") for item in contents(tmp_path / name).items()]
    assert {path.suffix for path, _ in published} >= {".parquet", ".json", ".yaml", ".html", ".csv", ".tex"}
    for path, content in published:
        if path.suffix == ".parquet":
            content = f"{pl.read_parquet(path).rows()} {pl.read_parquet_metadata(path)}".encode()
        figures = b"".join(map(base64.b64decode, re.findall(rb"base64,([^\"]+)", content)))
        assert marker.encode() not in content + figures, path
    kept = in_process("sql", errors, "--store", "export", "--format", "csv", cwd=tmp_path)
    assert {"RuntimeError", "ValueError"} <= set(kept.splitlines())

"""A second study, audit or run loses nothing that the store holds, and never mixes with what has changed."""

import shutil
from pathlib import Path

import polars as pl
import pytest

from overtune_runner.core.errors import OvertuneError
from overtune_runner.space.plugins import Benchmark, load
from overtune_runner.storage.store import Store
from overtune_runner.study.manifest import read_manifests
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.reading import read_study
from overtune_warehouse.reading import Warehouse
from support import ROOT, in_process, write_study

DATA = ROOT / "tests/cases/empty-column.csv"
SMALL = {"optimizers": "random", "iterations": 2, "repetitions": 1}
PROBLEM = """
import overtune
from ConfigSpace import ConfigurationSpace
{imports}

def evaluate(config, fidelity, seed):
    return ({loss},) * 2

bench = overtune.Benchmark(ConfigurationSpace({{"x": (0.0, 1.0)}}), evaluate)
"""


def write_problem(path, loss, imports=""):
    path.parent.mkdir(exist_ok=True)
    path.write_text(PROBLEM.format(loss=loss, imports=imports))


def query(folder, sql, store="results"):
    return Warehouse(Store(folder / store)).query(sql).rows()


def test_a_renamed_file_is_shown_under_its_new_name(tmp_path):
    for name in ("clinic_x", "site_a"):
        shutil.copy(DATA, tmp_path / f"{name}.csv")
        study = write_study(tmp_path, name=name[0], datasets={"path": f"{name}.csv", "target": "y"}, **SMALL)
        printed = in_process("stage", study, cwd=tmp_path)
    assert "clinic_x" not in printed
    assert [m.runs["dataset"].to_pylist() for m in read_manifests(Store(tmp_path / "results"))] == [
        ["clinic_x"],
        ["site_a"],
    ]


def test_a_copy_that_an_earlier_release_may_have_misread_is_not_used(tmp_path):
    (dataset,) = read_study(write_study(tmp_path, datasets={"path": str(DATA), "target": "y"})).datasets.values()
    assert dataset.key != dataset.model_copy(update={"reader_version": 1}).key


def test_two_starter_studies_on_one_file_have_different_names(tmp_path):
    for target in "ay":
        in_process("init", f"{target}.yaml", "--data", DATA, "--target", target, cwd=tmp_path)
    assert [read_study(tmp_path / f"{target}.yaml").name for target in "ay"] == ["empty-column-a", "empty-column-y"]


@pytest.mark.slow
def test_a_different_study_replaces_none_unasked_and_a_limit_hides_no_run(tmp_path):
    settings = SMALL | {"learners": ["Ridge"], "repetitions": 3, "datasets": {"path": str(DATA), "target": "y"}}
    in_process("run", study := write_study(tmp_path, **settings), "--repetitions", 2, "--jobs", 1, cwd=tmp_path)
    for command in ("stage", "run"):
        in_process(command, study, "--repetitions", 1, cwd=tmp_path)
        assert "Wrote 2 runs" in in_process("export", cwd=tmp_path)
    for repetitions in (2, 1, 2):
        in_process("stage", write_study(tmp_path, **settings | {"repetitions": repetitions}), cwd=tmp_path)
        in_process("export", cwd=tmp_path)
        counted = in_process("sql", "SELECT count(*) FROM runs", "--store", "export", "--format", "csv", cwd=tmp_path)
        assert counted.endswith(f"\n{repetitions}\n")
    assert query(tmp_path, "SELECT planned_runs, done_runs FROM coverage") == [(2, 2)]

    write_study(tmp_path, **settings | {"datasets": {"path": str(DATA), "target": "a"}})
    assert "holds another study named 'test'" in in_process("stage", study, code=2, cwd=tmp_path)
    other = write_study(tmp_path, **settings | {"iterations": 3}).rename(tmp_path / "other.yaml")
    assert "add --replace" in in_process("stage", other, code=2, cwd=tmp_path)
    edit = in_process("stage", write_study(tmp_path, **settings | {"iterations": 3}), cwd=tmp_path)
    assert "2 stored runs leave its results" in edit
    in_process("stage", write_study(tmp_path, **settings), cwd=tmp_path)
    in_process("stage", other, "--replace", cwd=tmp_path)


@pytest.mark.slow
def test_two_audited_searches_of_one_name_are_both_kept_and_a_continued_one_is_replaced(tmp_path):
    def audit(folder, scores):
        (tmp_path / folder).mkdir(exist_ok=True)
        frame = pl.DataFrame({"param_c": range(len(scores)), "mean_test_score": scores})
        frame.write_csv(tmp_path / folder / "cv_results.csv")
        in_process("audit", f"{folder}/cv_results.csv", "--metric", "accuracy", "--store", "results", cwd=tmp_path)

    audit("svm", [0.7, 0.8])
    audit("forest", [0.6, 0.9])
    audit("forest", [0.6, 0.9, 0.5])
    assert query(tmp_path, "SELECT dataset, trials FROM runs ORDER BY ALL") == [
        ("cv_results", 2),
        ("cv_results (forest)", 3),
    ]


@pytest.mark.slow
def test_a_change_to_what_a_plugin_uses_makes_new_runs(tmp_path, monkeypatch):
    def run_id():
        return distinct_runs(read_study(study))[0].id

    write_problem(tmp_path / "bench.py", "helper_a.LOSS", "import helper_a, yaml\nDATA_FILES = ['table.csv']")
    (tmp_path / "helper_a.py").write_text("from helper_b import LOSS")
    (tmp_path / "helper_b.py").write_text("LOSS = 0.1")
    (tmp_path / "table.csv").write_text("1")
    study = write_study(tmp_path, datasets={"problem": "bench.py:bench"}, **SMALL)
    in_process("run", study, cwd=tmp_path)
    (tmp_path / "helper_b.py").write_text("LOSS = 0.875")
    printed = in_process(
        "run",
        write_study(tmp_path, datasets={"problem": "bench.py:bench"}, **SMALL | {"repetitions": 2}),
        "--jobs",
        1,
        cwd=tmp_path,
    )
    assert "something that it uses has changed" in printed
    assert query(tmp_path, "SELECT val_loss FROM runs") == [(0.875,), (0.875,)]

    ids = {run_id(), run_id()}
    (plugin,) = read_study(study).files
    assert list(plugin.uses) == ["file table.csv", "module helper_a", "module helper_b", "package PyYAML"]
    (tmp_path / "table.csv").write_text("2")
    with pytest.raises(OvertuneError, match=r"uses the file table\.csv, which is not as when the study was read"):
        plugin.check_unchanged(plugin.read(None))
    ids.add(run_id())
    monkeypatch.setattr("importlib.metadata.version", lambda name: "99")
    assert len(ids | {run_id()}) == 3


def test_a_module_that_cannot_be_tracked_is_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "unused")
    write_problem(tmp_path / "far/far_away.py", 0.5)
    write_problem(
        tmp_path / "bench.py", 0.5, f"import sys\nsys.path.append({str(tmp_path / 'far')!r})\nimport far_away"
    )
    (plugin,) = read_study(write_study(tmp_path, datasets={"problem": "bench.py:bench"}, **SMALL)).files
    with pytest.raises(OvertuneError, match="hides its changes"):
        load(plugin, {plugin.sha256: plugin.read(None)}, Benchmark)


@pytest.mark.slow
def test_runs_that_failed_for_a_missing_file_can_be_made_again(tmp_path):
    write_problem(tmp_path / "bench.py", f"float(open({str(tmp_path / 'loss.txt')!r}).read())")
    study = write_study(tmp_path, datasets={"problem": "bench.py:bench"}, **SMALL)
    assert "--retry-failed" in in_process("run", study, code=3, cwd=tmp_path)
    (run,) = distinct_runs(read_study(study))
    Store(tmp_path / "results").write(stale := f"analyses/none/{run.id}.parquet", b"")
    (tmp_path / "loss.txt").write_text("0.25")
    in_process("run", study, "--retry-failed", cwd=tmp_path)
    assert query(tmp_path, "SELECT val_loss FROM runs") == [(0.25,)] and not (tmp_path / "results" / stale).exists()


CRASHING = """
import overtune

class Broken(overtune.Optimizer):
    def ask(self):
        raise RuntimeError("out of ideas")

    def tell(self, loss):
        pass
"""


@pytest.mark.slow
def test_an_export_keeps_plugins_of_one_name_and_the_causes_of_crashes(tmp_path):
    for version, loss in (("v1", 0.25), ("v2", 0.5)):
        write_problem(tmp_path / version / "bench.py", loss)
    (tmp_path / "broken.py").write_text(CRASHING)
    datasets = [{"problem": f"{version}/bench.py:bench", "name": version} for version in ("v1", "v2")]
    study = write_study(
        tmp_path, datasets=datasets, **SMALL | {"optimizers": ["random", {"plugin": "broken.py:Broken"}]}
    )
    in_process("run", study, "--jobs", 1, code=3, cwd=tmp_path)
    in_process("export", cwd=tmp_path)
    ids = [[run.id for run in distinct_runs(read_study(path))] for path in (study, tmp_path / "export/study.yaml")]
    assert ids[0] == ids[1] and len(set(ids[0])) == 4
    problems = in_process("sql", "SELECT problem FROM coverage", "--store", "export", cwd=tmp_path)
    assert problems.count("RuntimeError: out of ideas") == 2
    assert not any(str(tmp_path) in Path(file).read_text() for file in (tmp_path / "export/crashes").iterdir())


@pytest.mark.slow
def test_run_and_status_say_that_a_limit_fired(tmp_path):
    write_problem(tmp_path / "bench.py", 0.5)
    study = write_study(tmp_path, datasets={"problem": "bench.py:bench"}, stop={"seconds": 1e-9}, **SMALL)
    for command in ("run", "status"):
        assert "A limit on time or memory fired in 1 of 1 runs" in in_process(command, study, cwd=tmp_path)

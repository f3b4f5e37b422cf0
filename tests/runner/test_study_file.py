import pytest

from overtune_runner.core.errors import OvertuneError
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.reading import read_study

START = "name: s\ndatasets: [31]\n"


def read(folder, text, encoding="utf-8"):
    (folder / "s.yaml").write_bytes(text.encode(encoding))
    return read_study(folder / "s.yaml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (START + "iteratons: 5", ["line 3", "'iteratons'", "Did you mean 'iterations'"]),
        (START + "optimizers:\n - bo\n - bo_tho", ["line 5", "optimizers[1]", "Did you mean 'bo-tho'"]),
        (START + "optimizers: [{name: bo-tho, noise: 1}]", ["optimizers[0]", "Did you mean 'noise_rate'"]),
        (START + "optimizers: [{name: bo, noise_rate: 1}]", ["`noise_rate` applies to bo-tho"]),
        (START + "optimizers: [bo, bo]", ["'bo' is listed 2 times", "label"]),
        (START + "resampling: [holdot]", ["resampling[0]", "Did you mean 'holdout'"]),
        (START + "resampling: {name: cv, folds: 1}", ["folds", "greater than or equal to 2, got 1"]),
        (START + "metric: acuracy", ["metric", "Did you mean 'accuracy'"]),
        (START + "predictions: label", ["predictions", "Did you mean 'labels'"]),
        (START + "repetitions: 0", ["repetitions", "greater than or equal to 1"]),
        (START + "repetitions: yes", ["repetitions", "expected a number"]),
        (START + "limits: {trial_memory: 4}", ["limits.trial_memory", "4GB"]),
        (START + "seed: 1\nseed: 2", ["line 4", "`seed` is given twice"]),
        (START + "seed: [1", ["not valid YAML"]),
        (START + "experiments:\n - name: a\n   sed: 1", ["experiments[0]", "Did you mean 'seed'"]),
        ("name: s", ["datasets", "required"]),
        ("datasets: [31]", ["name", "required"]),
        ("name: s\ndatasets: [iris]", ["{builtin: iris}"]),
        ("name: s\ndatasets: [{builtin: irs}]", ["Did you mean 'iris'"]),
        ("name: s\ndatasets: [{path: s.csv}]", ["needs `target`"]),
        ("name: s\ndatasets: [{path: s.yam, target: y}]", ["Did you mean 's.yaml'"]),
        ("", ["at least `name` and `datasets`"]),
    ],
)
def test_a_mistake_names_its_key_and_the_nearest_value(tmp_path, text, words):
    with pytest.raises(OvertuneError) as error:
        read(tmp_path, text)
    for word in words:
        assert word in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_study(tmp_path, encoding):
    text = START + "optimizers: [bo]\n"
    assert read(tmp_path, text.replace("\n", "\r\n").replace("bo", "BO"), encoding) == read(tmp_path, text)


def test_experiments_inherit_the_top_level_settings(tmp_path):
    study = read(tmp_path, START + "seed: 7\nexperiments: [{name: a}, {name: b, seed: 8}]")
    assert [(e.name, e.seed, e.datasets[0].openml) for e in study.experiments] == [("a", 7, 31), ("b", 8, 31)]


def test_a_local_file_counts_by_content_not_by_name(tmp_path):
    def ids(name, content):
        (tmp_path / name).write_text(content)
        study = read(tmp_path, f"name: s\ndatasets: [{{path: {name}, target: y}}]")
        return {run.id for run in distinct_runs(study)}

    assert ids("a.csv", "x,y\n1,2") == ids("b.csv", "x,y\n1,2")
    assert ids("a.csv", "x,y\n1,2").isdisjoint(ids("a.csv", "x,y\n1,3"))

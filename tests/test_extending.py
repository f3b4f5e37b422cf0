"""The examples of docs/development.md work as written: each takes one new file and one line."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from support import ROOT, overtune

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("extending")]
PAGE = (ROOT / "docs/development.md").read_text()
EXAMPLE = r"Create `(\S+)`:\n\n```python\n(.*?)```\n\nRegister it in `(\S+)`[^`]*```diff\n(.*?)```"
# It runs in the copy, which alone knows the metric. The losses come from plain scikit-learn and the built-in `cv`.
REFERENCE = """
import json, sys
from sklearn.metrics import jaccard_score
import overtune

def losses(iteration, fold):
    trial = overtune.replay("results", sys.argv[1], iteration, fold)
    model = trial.pipeline.fit(*trial.train)
    return [1 - jaccard_score(y, model.predict(X), average="macro") for X, y in (trial.val, trial.test)]

print(json.dumps([[losses(iteration, fold) for fold in (7, 8, 9)] for iteration in (1, 2, 3, 4)]))
"""


def add_example(package, new_file, code, registry, diff):
    assert not (package / new_file).exists()
    (package / new_file).write_text(code)
    lines = diff.splitlines(keepends=True)
    marks = [line[0] for line in lines]
    assert marks.count("+") == 1 and marks.count("-") <= 1
    before, after = ("".join(line[1:] for line in lines if line[0] != left_out) for left_out in "+-")
    text = (package / registry).read_text()
    assert text.count(before) == 1, f"{registry} no longer has the lines that the page shows"
    (package / registry).write_text(text.replace(before, after))


class ExtendedCopy:
    """A copy of the source with the three examples, and the store of the page's study."""

    def __init__(self, folder):
        self.folder, source = folder, folder / "source"
        # With their times and __pycache__, so that neither Python nor Numba compiles everything again.
        for part in ("overtune", "runner", "warehouse", "app"):
            shutil.copytree(ROOT / part, source / part)
        examples = re.findall(EXAMPLE, PAGE, re.DOTALL)
        assert [os.path.dirname(example[0]) for example in examples] == ["core/metrics", "resampling", "remedies"]
        for example in examples:
            add_example(source / "runner/overtune_runner", *example)
        self.path = os.pathsep.join(str(source / part) for part in ("", "runner", "warehouse", "app"))
        (folder / "study.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
        self.overtune("run", "study.yaml", "--jobs", 1)

    def overtune(self, *arguments):
        return overtune(*arguments, cwd=self.folder, PYTHONPATH=self.path).stdout

    def query(self, sql):
        return json.loads(self.overtune("sql", sql, "--format", "json"))

    def python(self, code, *arguments):
        environment = os.environ | {"PYTHONPATH": self.path}
        return subprocess.check_output([sys.executable, "-c", code, *arguments], cwd=self.folder, env=environment)


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return ExtendedCopy(tmp_path_factory.mktemp("extended"))


@pytest.fixture(scope="module")
def trials(copy):
    """The trials of each run, by its optimizer and resampling."""
    runs = {}
    for row in copy.query(
        "SELECT optimizer, resampling, t.* FROM runs JOIN trials t USING (run_id) ORDER BY iteration"
    ):
        runs.setdefault((row["optimizer"], row["resampling"]), []).append(row)
    assert {key: len(rows) for key, rows in runs.items()} == {
        (optimizer, resampling): 4 for optimizer in ("random", "random-rounded") for resampling in ("partial3", "cv10")
    }
    return runs


def test_the_losses_are_scikit_learns_jaccard_index_on_the_last_three_of_ten_folds(copy, trials):
    whole = trials["random", "cv10"]
    reference = json.loads(copy.python(REFERENCE, whole[0]["run_id"]))
    for row, same, folds in zip(trials["random-rounded", "partial3"], whole, reference, strict=True):
        assert (row["config"], row["fits"], same["fits"]) == (same["config"], 3, 10)
        expected = pytest.approx([sum(part) / 3 for part in zip(*folds, strict=True)])
        assert [row["val_loss"], row["test_loss"]] == expected
        assert [row["val_jaccard_loss"], row["test_jaccard_loss"]] == expected
        assert row["val_loss"] not in (same["val_loss"], row["val_accuracy_loss"])


def test_the_warehouse_knows_the_metrics_title_and_direction(copy):
    rows = copy.query("SELECT DISTINCT title, higher_is_better FROM summary JOIN metrics USING (metric)")
    assert rows == [{"title": "Jaccard index", "higher_is_better": True}]


def test_only_the_optimizer_with_the_remedy_is_told_rounded_losses(trials):
    for resampling in ("partial3", "cv10"):
        plain, rounded = (trials[optimizer, resampling] for optimizer in ("random", "random-rounded"))
        losses = [row["val_loss"] for row in plain]
        assert [row["told_loss"] for row in plain] == [row["val_loss"] for row in rounded] == losses
        assert [row["told_loss"] for row in rounded] == [round(loss, 2) for loss in losses] != losses

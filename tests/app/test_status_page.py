"""The page Progress and failures agrees with `overtune status`."""

import pytest
from playwright.sync_api import expect

from browser import serving_app
from overtune_runner.storage.trace import trace_key
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.reading import read_study
from support import in_process, write_study
from visiting import main_of, visit

PLUGINS = """
from ConfigSpace import ConfigurationSpace
import overtune

class Broken(overtune.Optimizer):
    def ask(self):
        raise RuntimeError("out of <b>*ideas*")

    def tell(self, loss):
        pass

def fail(config, fidelity, seed):
    raise ValueError("no such licence")

good = overtune.Benchmark(ConfigurationSpace({"x": (0.0, 1.0)}), lambda config, fidelity, seed: (0.5, 0.5))
bad = overtune.Benchmark(ConfigurationSpace({"x": (0.0, 1.0)}), fail)
"""


@pytest.mark.slow
def test_the_page_counts_as_the_command_does_and_shows_each_cause(page, tmp_path, free_port):
    (tmp_path / "mine.py").write_text(PLUGINS)
    datasets = [{"problem": "mine.py:good"}, {"problem": "mine.py:bad"}]
    optimizers = ["random", {"plugin": "mine.py:Broken"}]
    study = write_study(tmp_path, datasets=datasets, optimizers=optimizers, iterations=2, repetitions=3)
    in_process("run", study, "--jobs", 1, "--repetitions", 2, code=3, cwd=tmp_path)
    in_process("stage", study, cwd=tmp_path)
    (tmp_path / "results" / trace_key(distinct_runs(read_study(study))[0].id)).write_bytes(b"damaged")
    in_process("build", cwd=tmp_path)
    runs, done, failed, missing, _ = in_process("status", study, cwd=tmp_path).splitlines()[2].split()[1:]
    assert (runs, done, failed, missing) == ("12", "1", "6", "5")

    with serving_app(port := free_port(), "--store", tmp_path / "results", "--no-build"):
        shown = main_of(visit(page, f"http://127.0.0.1:{port}/status"))
        expect(shown.locator(".prose").first).to_have_text("1 of 12 runs is done, 6 failed and 5 are missing.")
        assert page.locator('[data-testid="stMetricValue"]').all_inner_texts()[:3] == ["1 of 12", failed, missing]
        expect(page.get_by_text("RuntimeError: out of <b>*ideas*")).to_be_in_viewport()
        for words in ("4 runs crashed", "Every trial failed in 2 runs", "no such licence", "of 1 run is damaged"):
            expect(shown).to_contain_text(words)

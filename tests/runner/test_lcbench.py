"""LCBench from YAHPO Gym's ONNX model."""

import shutil

import pytest

from overtune_runner.data.staging import staged_table
from overtune_runner.execution.scheduler import make_job
from overtune_runner.storage.store import Store
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.reading import read_study
from overtune_warehouse.reading import Warehouse
from support import ROOT, SHARED, in_process, needs_shared, write_study

pytestmark = needs_shared
DATA = str(SHARED / "yahpo")
NAMES = ("batch_size", "learning_rate", "max_dropout", "max_units", "momentum", "num_layers", "weight_decay")
# yahpo-gym 1.0.2 gives these validation and test values, of the balanced accuracy and then of the cross-entropy.
REFERENCE = [
    (3945, 32, (23, 0.0505846752052515, 0.8270494474241439, 111, 0.4868272705339074, 1, 0.031504561812442884),
     (0.6809542, 0.6566158), (0.6288553, 0.5283689)),
    (167200, 30, (212, 0.007653788560497805, 0.6007347780754251, 64, 0.7889899023335091, 3, 0.041399054805723215),
     (0.5417765, 0.5384388), (0.6528588, 0.6862811)),
    (189909, 18, (146, 0.00484982426118288, 0.5919757266359256, 140, 0.2082178995096295, 4, 0.06552296663287846),
     (0.4532985, 0.4551499), (1.0613009, 1.0947934)),
]  # fmt: skip


@pytest.mark.parametrize(("instance", "epoch", "values", "accuracies", "entropies"), REFERENCE)
def test_the_values_are_yahpo_gyms(instance, epoch, values, accuracies, entropies, tmp_path):
    for metric, expected in ((None, [1 - one for one in accuracies]), ("log_loss", entropies)):
        dataset = {"yahpo": "lcbench", "instance": instance, "path": DATA, "metric": metric}
        run = distinct_runs(read_study(write_study(tmp_path, datasets=[dataset])))[0]
        benchmark = make_job(run, staged_table(Store(tmp_path), run.group.dataset)).benchmark
        assert sorted(benchmark.space) == list(NAMES)
        found = benchmark.evaluate(dict(zip(NAMES, values, strict=True)), epoch / 52, 0)
        assert found == pytest.approx(expected, abs=1e-5)


def test_the_shipped_study_has_34_tasks(tmp_path):
    (tmp_path / "yahpo_data").symlink_to(DATA)
    study = read_study(shutil.copy(ROOT / "studies/lcbench.yaml", tmp_path / "lcbench.yaml"))
    assert len(study.datasets) == 34


@pytest.mark.slow
def test_optimizers_are_ranked_over_cost_and_an_export_needs_no_copy_of_the_data(tmp_path):
    datasets = [{"yahpo": "lcbench", "instance": task, "path": f"{DATA}/lcbench"} for task in (3945, 7593)]
    study = write_study(tmp_path, datasets=datasets, optimizers=["random", "hyperband"], fits=6, repetitions=2)
    assert "lcbench 3945 (balanced accuracy)" in in_process("run", study, "--jobs", 1, cwd=tmp_path)
    warehouse = Warehouse(Store(tmp_path / "results"))
    assert warehouse.query("SELECT max(cost), max(datasets) FROM cost_ranks").row(0) == (6, 2)
    assert warehouse.query("SELECT count(DISTINCT fidelity) FROM trials").item() == 3
    in_process("export", cwd=tmp_path)
    again = distinct_runs(read_study(tmp_path / "export/study.yaml"))
    assert {run.id for run in again} == set(warehouse.query("FROM runs")["run_id"])


@pytest.mark.parametrize(
    ("dataset", "settings", "message"),
    [
        ({"path": "nowhere"}, {}, "git clone https://github.com/slds-lmu/yahpo_data"),
        ({"path": None}, {}, "`yahpo` needs `path`"),
        ({"instance": 3946}, {}, "unknown instance '3946'. Did you mean '3945'?"),
        ({"metric": "accuracy"}, {}, "balanced_accuracy or log_loss"),
        ({}, {"resampling": "cv"}, "takes no `space`, `learners` or `resampling`"),
    ],
)
def test_a_mistake_is_named(dataset, settings, message, tmp_path):
    study = write_study(tmp_path, datasets=[{"yahpo": "lcbench", "path": DATA} | dataset], **settings)
    assert message in in_process("plan", study, code=2, cwd=tmp_path)

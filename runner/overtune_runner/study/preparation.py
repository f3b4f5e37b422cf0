"""Readies a study: its datasets in the store, and every setting checked against them."""

from collections.abc import Callable

from overtune_runner.data.dataset import DatasetInfo
from overtune_runner.data.staging import about, staged_table
from overtune_runner.data.table import Table
from overtune_runner.errors import OvertuneError
from overtune_runner.metrics import check_suits
from overtune_runner.scoring import Scorer
from overtune_runner.status import RunStatus
from overtune_runner.store import Store
from overtune_runner.study.manifest import write_manifest
from overtune_runner.study.spec import DatasetSpec, Experiment, Study


def stage_study(store: Store, study: Study, on_dataset: Callable[[DatasetInfo], None]) -> dict[str, DatasetInfo]:
    for file in study.files:
        file.stage(store)
    datasets = {}
    for key, spec in study.datasets.items():
        datasets[key] = stage_dataset(store, study, spec)
        on_dataset(datasets[key])
    write_manifest(store, study, datasets)
    return datasets


def stage_dataset(store: Store, study: Study, spec: DatasetSpec) -> DatasetInfo:
    table = staged_table(store, spec)
    with about(spec):
        for experiment in study.experiments:
            if spec.key in (dataset.key for dataset in experiment.datasets):
                _check(experiment, table)
    return table.info


def _check(experiment: Experiment, table: Table) -> None:
    if experiment.metric:
        check_suits(experiment.metric, table.info.task)
        Scorer.of(experiment.metric, table.info.classes, experiment.costs)
    for resampling in experiment.resampling:
        table.split(resampling, 0).splitter.folds()


def check_same_data(statuses: list[RunStatus], datasets: dict[str, DatasetInfo]) -> None:
    for status in statuses:
        key = status.run.group.settings["dataset"]
        if status.data_hash not in (None, datasets[key].content_hash):
            raise OvertuneError(
                f"The stored runs on {datasets[key].name} used other data than datasets/{key}.parquet now holds. "
                "Restore that file, or use a new store."
            )

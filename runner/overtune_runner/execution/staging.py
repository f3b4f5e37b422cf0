"""Stage a study: put its datasets into the store, and check every setting against them."""

import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

from overtune_runner.core.dataset import DatasetInfo
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.metrics import METRICS, check_suits
from overtune_runner.core.scoring import Scorer
from overtune_runner.data.staging import naming_dataset_in_errors, staged_table
from overtune_runner.data.table import Table
from overtune_runner.execution.scheduler import make_job
from overtune_runner.execution.status import RunStatus
from overtune_runner.storage.store import Store
from overtune_runner.study.dataset_spec import DatasetSpec
from overtune_runner.study.manifest import write_manifest
from overtune_runner.study.plan import Run, plan_runs
from overtune_runner.study.replacement import Staging, supersede_stored_study
from overtune_runner.study.spec import Study


def stage_study(
    store: Store,
    study: Study,
    staging: Staging,
    on_dataset: Callable[[DatasetInfo], None],
    on_note: Callable[[str], None],
) -> dict[str, DatasetInfo]:
    # This refuses a study of too many runs before any data is fetched.
    plan_runs(study)
    stage_files(store, study)
    datasets = {}
    for key, spec in study.datasets.items():
        datasets[key] = stage_dataset(store, study, spec)
        on_dataset(datasets[key])
    write_manifest(store, supersede_stored_study(store, study, staging, on_note), datasets, staging.source)
    return datasets


def stage_files(store: Store, study: Study) -> None:
    for file in {file.sha256: file for file in study.files}.values():
        file.stage(store)


def stage_dataset(store: Store, study: Study, spec: DatasetSpec) -> DatasetInfo:
    table = staged_table(store, spec)
    with naming_dataset_in_errors(spec):
        for experiment in study.experiments:
            for own in (dataset for dataset in experiment.datasets if dataset.key == spec.key):
                once = experiment.model_copy(update={"repetitions": 1, "datasets": [own]})
                for run in plan_runs(study.model_copy(update={"experiments": [once]})):
                    _check(run, table)
                    _check_search(store, run, table)
    return table.info


def _check(run: Run, table: Table) -> None:
    group, info = run.group, table.info
    for name in filter(METRICS.__contains__, (group.metric_for(info.task), *group.optimizer.objectives)):
        check_suits(name, info.task)
        if METRICS[name].needs == "logarithms" and (table.frame[info.target] < 0).any():
            raise OvertuneError(f"{name} needs a target of at least 0, but {info.target!r} has negative values.")
        if METRICS[name].needs == "costs":
            Scorer.of(name, info.classes, group.experiment.costs)
    # Each optimizer of a repetition gets the same split.
    if group.optimizer == group.experiment.optimizers[0]:
        table.split(group.resampling, 0).splitter.folds()


def _check_search(store: Store, run: Run, table: Table) -> None:
    """Build an optimizer whose settings depend on its space, so that a mistake shows before any work is done."""
    if run.group.files or run.group.experiment.learners or run.group.optimizer.option("prior"):
        # These load scikit-learn and SMAC, which most studies never need in this process.
        from overtune_runner.execution import assembly

        job = make_job(run, table, store)
        with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            problem = assembly.make_problem(job, 1.0, Path(scratch))
            if problem.spec.option("plugin"):
                assembly.optimizer_kind(job)
            elif problem.spec.option("prior") or problem.spec.option("points"):
                assembly.optimizer_kind(job)(problem)


def check_same_data(statuses: list[RunStatus], datasets: dict[str, DatasetInfo]) -> None:
    for status in statuses:
        key = status.run.group.settings["dataset"]
        if status.data_hash not in (None, datasets[key].content_hash):
            raise OvertuneError(
                f"The stored runs on {datasets[key].name} used other data than datasets/{key}.parquet now holds. "
                "Restore that file, or use a new store."
            )

"""`overtune run` and `overtune stage`."""

from contextlib import nullcontext
from typing import Annotated

import typer

from overtune.cli import flags
from overtune.cli.build import build_and_report
from overtune.cli.findings import print_findings
from overtune.cli.progress import RunProgress
from overtune.cli.status import describe_gaps
from overtune.cli.terminal import err, print_err, print_out
from overtune_runner.analysis.tasks import forget_analyses
from overtune_runner.core.dataset import DatasetInfo
from overtune_runner.execution.opening import limit_repetitions, open_study, source_of
from overtune_runner.execution.scheduler import execute, usable_cores
from overtune_runner.execution.staging import check_same_data, stage_study
from overtune_runner.execution.status import RunStatus, run_statuses
from overtune_runner.storage.store import Store
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.replacement import Staging
from overtune_runner.study.shards import cut_shards
from overtune_runner.study.spec import Study


def stage(
    argument: flags.Study,
    location: flags.Store = flags.DEFAULT_STORE,
    repetitions: flags.Repetitions = None,
    replace: flags.Replace = False,
) -> None:
    study, _ = _stage(store := Store(location), argument, repetitions, replace)
    print_out(f"Staged {study.name} in {store}.")


def run(
    argument: flags.Study,
    location: flags.Store = flags.DEFAULT_STORE,
    jobs: flags.Jobs = None,
    shard: Annotated[
        str | None,
        typer.Option(metavar="I/N", help="Run only part I of N of a staged study, offline and without a build."),
    ] = None,
    repetitions: flags.Repetitions = None,
    replace: flags.Replace = False,
    retry: Annotated[bool, typer.Option("--retry-failed", help="Also repeat the runs with failed trials.")] = False,
) -> None:
    store = Store(location)
    if shard:
        index, count = flags.parse_shard(shard)
        statuses = run_statuses(
            store, cut_shards(distinct_runs(open_study(argument, store, repetitions)), count)[index - 1]
        )
        raise typer.Exit(0 if describe_gaps(_run_missing(store, statuses, jobs, retry)) else flags.EXIT_INCOMPLETE)
    study, datasets = _stage(store, argument, repetitions, replace)
    check_same_data(statuses := run_statuses(store, distinct_runs(limit_repetitions(study, repetitions))), datasets)
    statuses = _run_missing(store, statuses, jobs, retry)
    build_and_report(store)
    print_findings(store, study.name)
    raise typer.Exit(0 if describe_gaps(statuses) else flags.EXIT_INCOMPLETE)


def _stage(store: Store, argument: str, repetitions: int | None, replace: bool) -> tuple[Study, dict[str, DatasetInfo]]:
    study = open_study(argument, store, None, staging=True)
    return study, stage_study(store, study, Staging(source_of(argument), repetitions, replace), _describe, print_err)


def _run_missing(store: Store, statuses: list[RunStatus], jobs: int | None, retry: bool) -> list[RunStatus]:
    for status in statuses:
        if status.state == "damaged":
            print_err(f"{status.reason} Running it again.")
    if retry and (failed := {status.run.id for status in statuses if status.failed_trials}):
        forget_analyses(store, failed)
        statuses = [RunStatus(status.run, "missing") if status.run.id in failed else status for status in statuses]
    missing = [status.run for status in statuses if status.needs_running]
    jobs = min(jobs or usable_cores(), len(missing))
    workers = f"Running {len(missing):,} on {jobs} worker{'s' * (jobs > 1)}." if missing else "Nothing to run."
    print_err(f"{len(statuses) - len(missing):,} of {len(statuses):,} runs are in {store}. {workers}")
    if not missing:
        return statuses
    progress = RunProgress(missing)
    try:
        with progress.bar if err.is_terminal else nullcontext():
            execute(store, missing, jobs, progress)
    except KeyboardInterrupt, SystemExit:
        print_err("Stopped. Finished runs are stored, and the same command resumes.")
        raise
    return [status for status in statuses if not status.needs_running] + run_statuses(store, missing)


def _describe(info: DatasetInfo) -> None:
    if not info.n_rows:
        print_err(f"{info.name}: a benchmark problem that computes its own losses")
        return
    task = "regression" if not info.classes else f"{info.task}, {len(info.classes)} classes"
    columns = f"{len(info.numeric)} numeric and {len(info.categorical)} categorical columns"
    print_err("; ".join([f"{info.name}: {info.n_rows:,} rows, {columns}, target {info.target} ({task})", *info.notes]))

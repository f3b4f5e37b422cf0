"""`overtune run` and `overtune stage`."""

import re

from overtune.commands.progress import RunProgress
from overtune.commands.status import describe_gaps
from overtune.commands.studies import limited, open_study, source_of
from overtune.commands.terminal import say, tell
from overtune_runner.data.dataset import DatasetInfo
from overtune_runner.errors import OvertuneError
from overtune_runner.execution.scheduler import execute, usable_cores
from overtune_runner.status import RunStatus, run_statuses
from overtune_runner.store import Store
from overtune_runner.study.plan import distinct_runs
from overtune_runner.study.preparation import check_same_data, stage_study
from overtune_runner.study.shards import cut_shards
from overtune_runner.study.spec import Study
from overtune_runner.study.succession import Staging


def stage_only(argument: str, location: str, repetitions: int | None, replace: bool) -> None:
    study, _ = _stage(store := Store(location), argument, repetitions, replace)
    say(f"Staged {study.name} in {store}.")


def run_study(
    argument: str, location: str, repetitions: int | None, jobs: int | None, replace: bool, retry: bool
) -> bool:
    """Returns whether every run gave a result."""
    from overtune.commands.build import build_and_tell
    from overtune.commands.findings import print_findings

    study, datasets = _stage(store := Store(location), argument, repetitions, replace)
    statuses = run_statuses(store, distinct_runs(limited(study, repetitions)))
    check_same_data(statuses, datasets)
    statuses = _run_missing(store, statuses, jobs, retry)
    build_and_tell(store)
    print_findings(store, study.name)
    return describe_gaps(statuses)


def _stage(store: Store, argument: str, repetitions: int | None, replace: bool) -> tuple[Study, dict[str, DatasetInfo]]:
    study = open_study(argument, store, None, staging=True)
    return study, stage_study(store, study, Staging(source_of(argument), repetitions, replace), _describe, tell)


def run_shard(argument: str, location: str, repetitions: int | None, jobs: int | None, shard: str, retry: bool) -> bool:
    parts = re.fullmatch(r"(\d{1,6})/(\d{1,6})", shard.strip())
    index, count = map(int, parts.groups()) if parts else (0, 0)
    if not count or index > count:
        raise OvertuneError(f"--shard takes I/N with I from 1 to N, such as 3/40, got {shard!r}.")
    store = Store(location)
    # Shard 0 is shard N, so that schedulers which count from 0 cover the study too.
    runs = cut_shards(distinct_runs(open_study(argument, store, repetitions)), count)[index - 1]
    return describe_gaps(_run_missing(store, run_statuses(store, runs), jobs, retry))


def _run_missing(store: Store, statuses: list[RunStatus], jobs: int | None, retry: bool) -> list[RunStatus]:
    for status in statuses:
        if status.state == "damaged":
            tell(f"{status.reason} Running it again.")
    if retry and (failed := {status.run.id for status in statuses if status.failed_trials}):
        from overtune_warehouse.explained import forget_analyses

        forget_analyses(store, failed)
        statuses = [RunStatus(status.run, "missing") if status.run.id in failed else status for status in statuses]
    missing = [status.run for status in statuses if status.needs_running]
    jobs = min(jobs or usable_cores(), len(missing))
    workers = f"Running {len(missing):,} on {jobs} worker{'s' * (jobs > 1)}." if missing else "Nothing to run."
    tell(f"{len(statuses) - len(missing):,} of {len(statuses):,} runs are in {store}. {workers}")
    if not missing:
        return statuses
    try:
        with RunProgress(missing) as progress:
            execute(store, missing, jobs, progress)
    except (KeyboardInterrupt, SystemExit):
        tell("Stopped. Finished runs are stored, and the same command resumes.")
        raise
    return [status for status in statuses if not status.needs_running] + run_statuses(store, missing)


def _describe(info: DatasetInfo) -> None:
    if not info.n_rows:
        tell(f"{info.name}: a problem that gives its own losses")
        return
    task = "regression" if not info.classes else f"{info.task}, {len(info.classes)} classes"
    columns = f"{len(info.numeric)} numeric and {len(info.categorical)} categorical columns"
    tell("; ".join([f"{info.name}: {info.n_rows:,} rows, {columns}, target {info.target} ({task})", *info.notes]))

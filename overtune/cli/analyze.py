"""`overtune analyze`."""

from typing import Annotated, Literal

import typer
from rich.progress import track

from overtune.cli import flags
from overtune.cli.build import build_and_report
from overtune.cli.cause import leave_cause
from overtune.cli.terminal import err, print_err, print_out
from overtune_runner.analysis.tasks import RunTask, Task, analyse, explain_tasks, pending_tasks, tasks_of_shard
from overtune_runner.core.versions import RESULTS_VERSION
from overtune_runner.execution.opening import limit_repetitions, open_study, pick_studies
from overtune_runner.execution.scheduler import usable_cores
from overtune_runner.storage.store import Store
from overtune_runner.study.plan import distinct_runs


def analyze(
    argument: Annotated[
        str | None, typer.Argument(metavar="[STUDY]", help="A study file or stored:ID, in the place of --study.")
    ] = None,
    location: flags.Store = flags.DEFAULT_STORE,
    name: flags.StudyName = None,
    jobs: flags.Jobs = None,
    nested: Annotated[
        int | None,
        typer.Option(min=2, max=20, metavar="K", help="Also repeat each search in K outer folds, at K times its cost."),
    ] = None,
    repetitions: flags.Repetitions = None,
    only: Annotated[
        Literal["rules", "explanations", "all"],
        typer.Option(help="Run only the selection rules and estimators, or only the explanations."),
    ] = "all",
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Do only part I of N, and no build.")] = None,
    trust_plugins: Annotated[bool, typer.Option("--trust-plugins", help="Allow stored plug-ins to run.")] = False,
) -> None:
    store, tasks, part = Store(location), list[Task](), flags.parse_shard(shard or "1/1")
    name = open_study(argument, store, None).name if argument else name
    stored = store.versions("traces") | store.versions("predictions")
    for manifest in pick_studies(store, name):
        if manifest.study is None:
            continue
        if only != "explanations":
            planned = distinct_runs(limit_repetitions(manifest.study, repetitions), manifest.results_version)
            # A benchmark problem has no rows to refit on or to resample.
            runs = [run for run in planned if run.is_stored(stored) and not run.group.dataset.is_benchmark]
            trusted = [run for run in runs if trust_plugins or not run.group.has_plugin]
            can_search_again = manifest.results_version == RESULTS_VERSION
            tasks += [RunTask(run, folds) for run in trusted for folds in {None, nested if can_search_again else None}]
            if nested and not can_search_again:
                print_err(f"Left out nested resampling for {manifest.name}, as an earlier release made its searches.")
            if untrusted := len(runs) - len(trusted):
                print_err(f"Left out {untrusted:,} runs, as they need the store's plug-in code. See --trust-plugins.")
        if only != "rules":
            tasks += explain_tasks(store, manifest.runs)
    tasks = pending_tasks(store, tasks_of_shard(tasks, *part))
    print_err(f"{len(tasks):,} analyses to do.")
    ended, complete = analyse(store, tasks, max(1, min(jobs or usable_cores(), len(tasks)))), True
    for task, problem in track(ended, "", len(tasks), console=err, transient=True, disable=not err.is_terminal):
        if problem:
            complete = False
            leave_cause(problem)
        if problem or not err.is_terminal:
            print_err(problem or f"Analysed {task}")
    if not shard:
        build_and_report(store)
        print_out("The app's pages Remedies and Explanations have the results.")
    raise typer.Exit(0 if complete else flags.EXIT_INCOMPLETE)

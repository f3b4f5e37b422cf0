"""`overtune analyze`."""

from rich.progress import track

from overtune.commands.build import build_and_tell
from overtune.commands.studies import pick_studies
from overtune.commands.terminal import err, say, tell
from overtune_runner.execution.scheduler import usable_cores
from overtune_runner.results_version import RESULTS_VERSION
from overtune_runner.store import Store
from overtune_runner.study.plan import distinct_runs
from overtune_warehouse.costly.analyze import analysable, analyse, explain_tasks, run_tasks, undone


def analyze_store(
    location: str,
    name: str | None,
    jobs: int | None,
    nested: int | None,
    first: int | None,
    trust_plugins: bool,
    only: str | None,
) -> bool:
    """Returns whether every analysis gave a result."""
    store, tasks = Store(location), []
    for manifest in pick_studies(store, name):
        if manifest.study is None:
            continue
        if only != "explanations":
            planned = distinct_runs(manifest.study, manifest.results_version)
            runs = analysable(store, [run for run in planned if not first or run.repetition <= first])
            trusted = [run for run in runs if trust_plugins or not run.group.has_plugin]
            can_search_again = manifest.results_version == RESULTS_VERSION
            tasks += run_tasks(trusted, nested if can_search_again else None)
            if nested and not can_search_again:
                tell(f"Left out nested resampling for {manifest.name}, as an earlier release made its searches.")
            if untrusted := len(runs) - len(trusted):
                tell(f"Left out {untrusted:,} runs, as they need the store's plug-in code. See --trust-plugins.")
        if only != "rules":
            tasks += explain_tasks(store, manifest.runs)
    tasks = undone(store, tasks)
    tell(f"{len(tasks):,} analyses to do.")
    ended, complete = analyse(store, tasks, max(1, min(jobs or usable_cores(), len(tasks)))), True
    for task, problem in track(ended, "", len(tasks), console=err, transient=True, disable=not err.is_terminal):
        complete &= not problem
        if problem or not err.is_terminal:
            tell(problem or f"Analysed {task}")
    build_and_tell(store)
    say("The app's pages Remedies and Explanations have the results.")
    return complete

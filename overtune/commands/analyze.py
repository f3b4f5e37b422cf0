"""`overtune analyze`."""

from rich.progress import track

from overtune.commands.build import build_and_tell
from overtune.commands.studies import pick_studies
from overtune.commands.terminal import err, say, tell
from overtune_runner.execution.scheduler import usable_cores
from overtune_runner.store import Store
from overtune_runner.study.plan import distinct_runs
from overtune_warehouse.costly.analyze import analyse, missing_tasks


def analyze_store(location: str, name: str | None, jobs: int | None, nested: int | None, first: int | None) -> bool:
    """Returns whether every analysis gave a result."""
    store = Store(location)
    studies = [manifest.study for manifest in pick_studies(store, name) if manifest.study]
    runs = {(run.id, run.group.predictions): run for study in studies for run in distinct_runs(study)}
    tasks = missing_tasks(store, [run for run in runs.values() if not first or run.repetition <= first], nested)
    tell(f"{len(tasks):,} analyses to do.")
    ended, complete = analyse(store, tasks, max(1, min(jobs or usable_cores(), len(tasks)))), True
    for task, problem in track(ended, "", len(tasks), console=err, transient=True, disable=not err.is_terminal):
        complete &= not problem
        if problem or not err.is_terminal:
            tell(problem or f"Analysed {task.run}")
    build_and_tell(store)
    say("The app's page Remedies has the results, as do the tables remedy_ranking and estimator_ranking.")
    return complete

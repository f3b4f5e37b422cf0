"""`overtune status`."""

from collections import Counter, defaultdict
from typing import Annotated

import typer

from overtune.cli import flags
from overtune.cli.cause import leave_cause
from overtune.cli.terminal import print_out, print_table
from overtune_runner.execution.opening import open_study
from overtune_runner.execution.status import RunStatus, run_statuses
from overtune_runner.storage.store import Store
from overtune_runner.study.manifest import stored_manifest
from overtune_runner.study.plan import distinct_runs

MAX_GAPS_NAMED, MAX_RANGES = 40, 15


def status(
    argument: flags.Study,
    location: flags.Store = flags.DEFAULT_STORE,
    repetitions: flags.Repetitions = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with code 3 unless every run is done.")] = False,
) -> None:
    store = Store(location)
    study = open_study(argument, store, repetitions)
    statuses = run_statuses(store, distinct_runs(study))
    rows = []
    for experiment in study.experiments:
        own = [status for status in statuses if status.run.group.experiment.name == experiment.name]
        states = Counter(status.state for status in own)
        failed, missing = states["failed"] + states["crashed"], states["missing"] + states["damaged"]
        counts = (len(own), states["done"], failed, missing, sum(status.failed_trials for status in own))
        rows.append((experiment.name, *(f"{count:,}" for count in counts)))
    print_table(["Experiment", "Runs", "Done", "Failed", "Missing", "Failed trials"], rows, right=range(1, 6))
    if (older := stored_manifest(store, study.name)) and older.is_outdated:
        print_out(
            f"\n{store} holds {study.name} at results version {older.results_version}. Those runs still open, but "
            "do not count here, as this release searches differently. `overtune run` keeps them and makes new ones."
        )
    if not describe_gaps(statuses) and check:
        raise typer.Exit(flags.EXIT_INCOMPLETE)


def describe_gaps(statuses: list[RunStatus]) -> bool:
    """Print the runs that have no result, failures first, and return whether every run is done."""
    gaps = defaultdict(list)
    for status in sorted(statuses, key=lambda status: status.state == "missing"):
        if status.state != "done":
            gaps[status.state, str(status.run.group), status.reason].append(status.run.repetition)
    named = [
        f"{state.capitalize()}: {group}, repetition {_ranges(repetitions)}. {reason}".strip()
        for (state, group, reason), repetitions in list(gaps.items())[:MAX_GAPS_NAMED]
    ]
    if named:
        print_out("\n".join(["", *named]))
        leave_cause(f"Runs without a result: {sum(map(len, gaps.values())):,}. {named[0]}")
    if len(gaps) > MAX_GAPS_NAMED:
        print_out(f"... and {len(gaps) - MAX_GAPS_NAMED:,} more. The warehouse's `coverage` table lists them all.")
    if limited := [status.run for status in statuses if status.limit_fired]:
        print_out(
            f"\nA limit on time or memory fired in {len(limited):,} of {len(statuses):,} runs, such as {limited[0]}. "
            "Another machine may give them other results. The column `runs.limit_fired` marks them all."
        )
    if any(status.state == "failed" for status in statuses):
        print_out("Once the cause is fixed, `overtune run STUDY --retry-failed` repeats the failed runs.")
    return not gaps


def _ranges(numbers: list[int]) -> str:
    present = set(numbers)
    starts = sorted(n for n in present if n - 1 not in present)
    ends = sorted(n for n in present if n + 1 not in present)
    ranges = [str(a) if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True)]
    return ", ".join(ranges[:MAX_RANGES]) + (f", ... ({len(present):,} in all)" if len(ranges) > MAX_RANGES else "")

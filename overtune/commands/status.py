"""`overtune status`."""

from collections import Counter, defaultdict

from overtune.commands.studies import open_study
from overtune.commands.terminal import print_table, say
from overtune_runner.status import RunStatus, run_statuses
from overtune_runner.store import Store
from overtune_runner.study.manifest import stored_manifest
from overtune_runner.study.plan import distinct_runs

MOST_GAPS_NAMED, MOST_RANGES = 40, 15


def show_status(argument: str, location: str, repetitions: int | None) -> bool:
    store = Store(location)
    study = open_study(argument, store, repetitions)
    statuses = run_statuses(store, distinct_runs(study))
    rows = []
    for experiment in study.experiments:
        own = [status for status in statuses if status.run.group.experiment == experiment.name]
        states = Counter(status.state for status in own)
        failed, missing = states["failed"] + states["crashed"], states["missing"] + states["damaged"]
        counts = (len(own), states["done"], failed, missing, sum(status.failed_trials for status in own))
        rows.append((experiment.name, *(f"{count:,}" for count in counts)))
    print_table(["Experiment", "Runs", "Done", "Failed", "Missing", "Failed trials"], rows, right=range(1, 6))
    if (older := stored_manifest(store, study.name)) and older.is_outdated:
        say(
            f"\n{store} holds {study.name} at results version {older.results_version}. Those runs still open, but "
            "do not count here, as this release searches differently. `overtune run` keeps them and makes new ones."
        )
    return describe_gaps(statuses)


def describe_gaps(statuses: list[RunStatus]) -> bool:
    """Names the runs without a result, failures first. Returns whether there are none."""
    gaps = defaultdict(list)
    for status in sorted(statuses, key=lambda status: status.state == "missing"):
        if status.state != "done":
            gaps[status.state, str(status.run.group), status.reason].append(status.run.repetition)
    if gaps:
        say()
    for (state, group, reason), repetitions in list(gaps.items())[:MOST_GAPS_NAMED]:
        say(f"{state.capitalize()}: {group}, repetition {_ranges(repetitions)}. {reason}".strip())
    if len(gaps) > MOST_GAPS_NAMED:
        say(f"... and {len(gaps) - MOST_GAPS_NAMED:,} more. The warehouse's `coverage` table lists them all.")
    if limited := [status.run for status in statuses if status.limit_fired]:
        say(
            f"\nA limit on time or memory fired in {len(limited):,} of {len(statuses):,} runs, such as {limited[0]}. "
            "Another machine may give them other results. The column `runs.limit_fired` marks them all."
        )
    if any(status.state == "failed" for status in statuses):
        say("Once the cause is mended, `overtune run STUDY --retry-failed` makes the failed runs again.")
    return not gaps


def _ranges(numbers: list[int]) -> str:
    present = set(numbers)
    starts = sorted(n for n in present if n - 1 not in present)
    ends = sorted(n for n in present if n + 1 not in present)
    ranges = [str(a) if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True)]
    return ", ".join(ranges[:MOST_RANGES]) + (f", ... ({len(present):,} in all)" if len(ranges) > MOST_RANGES else "")

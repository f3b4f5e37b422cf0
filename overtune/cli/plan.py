"""`overtune plan`."""

import json
from itertools import groupby

from overtune.cli import flags
from overtune.cli.terminal import print_out, print_table
from overtune_runner.execution.opening import open_study
from overtune_runner.storage.store import Store
from overtune_runner.study.bundles import bundle_runs
from overtune_runner.study.cost import bundle_seconds, run_cost
from overtune_runner.study.plan import Run, distinct_runs
from overtune_runner.study.shards import default_shard_count


def plan(
    argument: flags.Study,
    location: flags.Store = flags.DEFAULT_STORE,
    repetitions: flags.Repetitions = None,
    as_json: flags.Json = False,
) -> None:
    study = open_study(argument, Store(location), repetitions)
    runs = distinct_runs(study)
    total, shards = _totals(runs), default_shard_count(runs)
    if as_json:
        print(json.dumps({"study": study.name, **total, "shards": shards}))
        return
    rows = [(e.name, _totals([run for run in runs if run.group.experiment.name == e.name])) for e in study.experiments]
    if len(rows) > 1:
        print_table(
            ["Experiment", "Runs", "Fits", "Core-hours"],
            [(name, f"{t['runs']:,.0f}", f"{t['fits']:,.0f}", _rough(t["core_hours"])) for name, t in rows],
            right=(1, 2, 3),
        )
        print_out()
    fits = f"{total['fits'] / 1e6:.1f} million" if total["fits"] >= 1e6 else f"{total['fits']:,}"
    size = total["store_bytes"]
    refits = f" and about {n:,} refits" if (n := sum(run.group.expected_refits for run in runs)) else ""
    print_out(f"{study.name}: {total['runs']:,} runs, {fits} fits{refits}, {shards:,} shards.")
    print_out(
        f"Estimated: {_rough(total['core_hours'])} core-hours, and "
        f"{f'{_rough(size / 1e9)} GB' if size >= 1e9 else f'{_rough(size / 1e6)} MB'} of traces and predictions."
    )


def _totals(runs: list[Run]) -> dict[str, float]:
    hours = sum(map(bundle_seconds, bundle_runs(runs))) / 3600
    totals: dict[str, float] = {"runs": len(runs), "fits": 0, "core_hours": hours, "store_bytes": 0}
    for group, members in groupby(runs, lambda run: run.group):
        count, cost = len(list(members)), run_cost(group)
        totals["fits"] += count * group.planned_fits
        totals["store_bytes"] += round(count * cost.stored_bytes)
    return totals


def _rough(number: float) -> str:
    return f"{float(f'{number:.2g}'):,g}"

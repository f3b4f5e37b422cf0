"""How often `tune`'s 90% interval is given, and how often it holds, on clean and on damaged tables. It resumes."""

import argparse
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks.damage import KINDS
from benchmarks.harness import plain_processes
from benchmarks.tables import held_out_predictions, remembered, tuned_on
from overtune_runner.core.ids import derive_seed

# The methods were chosen on the first set. Each has OpenML ids for each kind of damage.
GENERAL: dict[str, tuple[int, ...]] = {
    "develop": (1590, 41027, 42225, 1489, 287, 507),
    "report": (4534, 1053, 42727, 32, 38, 40668),
}
NUMERIC: dict[str, tuple[int, ...]] = {
    "develop": (1590, 42225, 1489, 287, 507),
    "report": (1053, 42727, 1497, 38, 4538),
}
DATASETS: dict[str, dict[str, tuple[int, ...]]] = {
    "clean": GENERAL,
    "copies": GENERAL,
    "near_copies": NUMERIC,
    "entity": NUMERIC,
    "time": {"develop": (151, 287, 507), "report": (1497, 4538, 42727, 546)},
    "long_tails": {"develop": (42688, 287, 42225), "report": (574, 42727, 507)},
    "rare_class": {"develop": (1590, 1489, 40983), "report": (1053, 4534, 40668, 4538)},
}
# A clean table of this many rows needs a dataset with half as many again.
LARGE = {3000: (1053, 42727, 32, 40668), 10_000: (40668, 6), 30_000: (40668,)}
USUAL_ROWS = 300


class Run(NamedTuple):
    kind: str
    openml_id: int
    rows: int
    seed: int


def planned(part: str, repetitions: int) -> Iterator[Run]:
    for kind, datasets in DATASETS.items():
        yield from (Run(kind, one, USUAL_ROWS, seed) for seed, one in zip(range(repetitions), cycle(datasets[part])))
    for rows, ids in LARGE.items() if part == "report" else ():
        yield from (
            Run("clean", one, rows, seed) for seed, one in zip(range(repetitions * 1200 // (rows + 2000)), cycle(ids))
        )


def measure(run: Run) -> dict[str, Any]:
    train, test = KINDS[run.kind](run.openml_id, run.rows, np.random.default_rng(derive_seed(*run)))
    started = process_time()
    report = (model := tuned_on(train, random_state=run.seed)).report_
    seconds, (scorer, truth, predicted) = process_time() - started, held_out_predictions(model, test)
    low, high = report.interval or (None, None)
    return run._asdict() | {
        "metric": report.metric,
        "found": ", ".join(one.kind for one in report.dependence),
        "estimate": report.estimated_loss,
        "low": low,
        "high": high,
        "test": scorer.loss(truth, predicted),
        # The interval of a table in time order is for the next period's own loss, noise included.
        "test_error": 0.0 if run.kind == "time" else scorer.standard_error(truth, predicted),
        "seconds": seconds,
    }


def resumed(folder: Path, run: Run) -> dict[str, Any]:
    return remembered(folder / f"{'-'.join(map(str, run))}.json", partial(measure, run))


def summarize(runs: pl.DataFrame) -> pl.DataFrame:
    """Count the intervals that hold the test loss: as they are, and widened for the test rows' own noise."""
    test, estimate = pl.col("test"), pl.col("estimate")
    below, above = (
        ((pl.col(end) - estimate) ** 2 + (1.645 * pl.col("test_error")) ** 2).sqrt() for end in ("low", "high")
    )
    return runs.group_by("kind", "rows", maintain_order=True).agg(
        runs=pl.len(),
        stricter=(pl.col("found") != "").sum(),
        given=pl.col("low").count(),
        held=test.is_between("low", "high").sum(),
        held_widened=(test - estimate).is_between(-below, above).sum(),
        flattered=(test - estimate > above).sum(),
        test_over_estimate=(test / estimate).median().round(2),
        seconds=pl.mean("seconds").round(1),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["develop", "report"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repetitions", type=int, default=48)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--kind", choices=list(DATASETS), help="only this kind of damage")
    options = parser.parse_args()
    runs = [run for run in planned(options.part, options.repetitions) if options.kind in (None, run.kind)]
    with plain_processes(options.jobs) as pool:
        rows = list(pool.map(partial(resumed, options.folder), runs))
    print(summarize(pl.DataFrame(rows, infer_schema_length=None)).write_csv())


if __name__ == "__main__":
    main()

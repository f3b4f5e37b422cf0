"""Time and memory of `overtune import`, with its build and findings, on a table and on one ten times larger."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import overtune

TRIALS_PER_RUN, ARMS, REPETITIONS = 250, 4, 100
ROLES = ("run", "dataset", "optimizer", "resampling", "repetition", "iteration", "val", "test")


def made_up_runs(n_trials: int) -> pl.DataFrame:
    """Return shuffled trials, with long run names and ten further columns, as real tables have."""
    random = np.random.default_rng(0)
    row = pl.lit(pl.Series(random.permutation(n_trials)))
    run, true = row // TRIALS_PER_RUN, 0.2 + random.exponential(0.03, n_trials)
    return pl.select(
        run=pl.format("LGBM_20260405_160514::experiment_{}_roc_auc", run),
        dataset=run // (ARMS * REPETITIONS),
        optimizer=(run % 2).replace_strict({0: "smac", 1: "hebo"}),
        resampling=(run // 2 % 2).replace_strict({0: "holdout", 1: "cv"}),
        repetition=run // ARMS % REPETITIONS,
        iteration=row % TRIALS_PER_RUN,
    ).with_columns(pl.Series(name, true + random.normal(0, 0.01, n_trials)) for name in ("val", "test", *"abcdefghij"))


def main() -> None:
    for kind in ("csv", "parquet"):
        for n_trials in (500_000, 5_000_000):
            with tempfile.TemporaryDirectory() as folder:
                getattr(made_up_runs(n_trials), f"write_{kind}")(file := Path(folder, f"runs.{kind}"))
                flags = [word for role in ROLES for word in (f"--{role}", role)]
                usage = overtune("import", file, *flags, "--direction", "minimize", "--store", Path(folder, "store"))
                used = f"{usage.wall_seconds:.0f} s | {usage.peak_bytes / 1e9:.1f} GB"
                print(f"| {kind} | {n_trials:,} | {file.stat().st_size / 1e6:,.0f} MB | {used} |", flush=True)


if __name__ == "__main__":
    main()

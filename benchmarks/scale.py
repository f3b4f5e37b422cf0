"""Memory on the study's largest table, the gain from a second worker, and start-up times."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import overtune, write_study

ROWS = 10_000_000


def flights(rows: int) -> pl.DataFrame:
    """Made up, with the shape of OpenML 42728: six numbers, and categories of 29, 340 and 340 levels."""
    random = np.random.default_rng(0)
    numbers = {f"n{i}": random.integers(size, size=rows) for i, size in enumerate((12, 31, 7, 2400, 2400, 5000))}
    texts = {
        f"c{i}": pl.Series((random.random(rows) ** 3 * size).astype(int)).cast(pl.String).cast(pl.Categorical)
        for i, size in enumerate((29, 340, 340))
    }
    return pl.DataFrame({**numbers, **texts, "delay": numbers["n3"] / 100 + random.exponential(20, rows)})


def main() -> None:
    print(f"overtune --help: {min(overtune('--help').wall_seconds for _ in range(5)):.2f} s")
    print(f"overtune plan studies/full.yaml: {overtune('plan', 'studies/full.yaml').wall_seconds:.2f} s")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flights(ROWS).write_parquet(folder / "flights.parquet")
        datasets = [{"path": "flights.parquet", "target": "delay"}]
        study = write_study(folder, datasets=datasets, optimizers=["random"], repetitions=1, iterations=80)
        staging = overtune("stage", study, "--store", folder / "large")
        running = overtune("run", study, "--store", folder / "large", "--shard", "1/1")
        print(f"{ROWS:,} rows: staged in {staging.wall_seconds:.0f} s and {staging.peak_bytes / 1e9:.2f} GB")
        print(
            f"  running: worker {running.peak_worker_bytes / 1e9:.2f} GB, supervisor {running.peak_bytes / 1e9:.2f} GB"
        )

        study = write_study(folder, datasets=[{"builtin": "breast_cancer"}], repetitions=6)
        one, two = (overtune("run", study, "--store", folder / f"jobs{n}", "--jobs", n).wall_seconds for n in (1, 2))
        print(f"One worker {one:.0f} s, two workers {two:.0f} s: {one / two:.2f}x")


if __name__ == "__main__":
    main()

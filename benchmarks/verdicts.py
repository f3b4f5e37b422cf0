"""How often each kind of verdict is wrong where nothing is true, and how often it finds a planted effect.

Each simulated study draws its tables once, and its repetitions split the same rows again. A trial's loss on a row is
the sum of normal terms: the row's own, one for the row and the arm, one for the row and the candidate, and one that is
new in each run. Their means over a split's parts can then be drawn directly, whatever the table's size.
"""

import argparse
from dataclasses import dataclass, replace
from itertools import product
from math import ceil

import numpy as np
import polars as pl
from scipy import stats

from overtune_runner.core.types import Array
from overtune_runner.resampling.holdout import Holdout
from overtune_warehouse.statistics import statistical_tests
from overtune_warehouse.statistics.contrasts import OUTCOMES, contrasts, effects
from overtune_warehouse.statistics.inference import ALPHA
from overtune_warehouse.statistics.verdicts import by_group

STEPS = pl.DataFrame(schema={"run_id": pl.Int64} | dict.fromkeys(("cost", *OUTCOMES), pl.Float64))


@dataclass(frozen=True)
class World:
    """The standard deviations are about those of an error rate of 0.2, with winners that differ on a tenth."""

    rows: int = 750
    repetitions: int = 20
    datasets: int = 1
    trials: int = 12
    of_row: float = 0.33
    of_arm: float = 0.12
    of_candidate: float = 0.12
    of_run: float = 0.15
    # How much a fitted model's true loss varies with its training rows and seed.
    of_training: float = 0.005
    # The second arm's extra true loss, its spread over datasets, and how far its last validation loss is flattered.
    worse_by: float = 0.0
    worse_spread: float = 0.0
    flattered_by: float = 0.0
    # How much worse its last trial is on the test rows alone.
    last_worse_by: float = 0.0
    # Large studies are simulated in several batches, each with seeds of its own.
    batch: int = 0


# Two fixed classifiers, which the rows alone set apart.
FIXED = {"trials": 1, "of_arm": 0.22, "of_candidate": 0.0, "of_run": 0.0, "of_training": 0.0}


def simulate_runs(world: World, studies: int, seed: int) -> pl.DataFrame:
    """Return the winners of the arms `a` and `b` in that many studies, with the columns of `internal.choices`."""
    random, sizes = np.random.default_rng(seed + 100 * world.batch), Holdout(name="holdout").sizes(world.rows)
    tables, n, k = studies * world.datasets, world.repetitions, world.trials

    def on_val_and_test(spread: float, *shape: int, in_table: bool = True) -> Array:
        parts = np.array([sizes.train, sizes.val, sizes.test], np.float32).reshape(3, 1, 1, 1, 1)
        means = random.standard_normal((3, tables, n, *shape), np.float32) / np.sqrt(parts)
        if in_table:
            whole = random.standard_normal((tables, 1, *shape), np.float32) / np.sqrt(world.rows)
            means += whole - (means * parts).sum(axis=0) / world.rows
        return np.asarray(spread * means[1:])

    true = 0.2 + random.exponential(0.01, (tables, 1, 1, k)) + random.normal(0, world.of_training, (tables, n, 2, k))
    true[:, :, 1] += random.normal(world.worse_by, world.worse_spread, (tables, 1, 1))
    losses = true + on_val_and_test(world.of_row, 1, 1) + on_val_and_test(world.of_arm, 2, 1)
    losses += on_val_and_test(world.of_candidate, 2, k) + on_val_and_test(world.of_run, 2, k, in_table=False)
    # Each run tries the candidates in an order of its own.
    val, test = np.take_along_axis(losses, random.random((1, tables, n, 2, k)).argsort(), axis=-1)
    val[:, :, 1] -= world.flattered_by * np.arange(1, k + 1) / k
    test[:, :, 1, -1] += world.last_worse_by
    winner, led = val.argmin(axis=-1)[..., None], val == np.minimum.accumulate(val, axis=-1)
    best_val, best_test = (np.take_along_axis(part, winner, axis=-1).ravel() for part in (val, test))
    trend = (
        stats.zscore((test - val).argsort().argsort(), axis=-1) @ stats.zscore(np.arange(k)) / k if k > 1 else val * 0
    )
    table, split, arm = np.indices((tables, n, 2)).reshape(3, -1)
    return pl.DataFrame(
        {
            "study": table // world.datasets, "dataset": table, "split": split, "arm": pl.Series(["a", "b"])[arm],
            "val_loss": best_val, "test_loss": best_test, "spearman": trend.ravel(),
            "overtuning": best_test - np.where(led, test, np.inf).min(axis=-1).ravel(),
        }
    ).with_columns(
        **dict.fromkeys(("task", "resampling", "test_rows"), pl.lit("")),
        **dict.fromkeys(("refit_test_loss", "refit_overtuning", "split_luck", "test_share"), pl.lit(None, pl.Float64)),
        metric=pl.lit("accuracy"), run_id=pl.int_range(pl.len()), is_tuned_metric=True, can_cut=True, fits=1.0,
        is_imported=False, cpu_seconds=1.0, constant_loss=0.5, n_rows=world.rows, n_test=sizes.test, n_val=sizes.val,
        n_pool=sizes.train + sizes.val,
    )  # fmt: skip


def compared(runs: pl.DataFrame) -> pl.DataFrame:
    pairs = runs.select(pl.col("study").unique(), arm=pl.lit("b"), baseline=pl.lit("a"))
    return contrasts(pairs.with_columns(factor=pl.lit("optimizer"), family_key=0, to_baseline=True), runs, STEPS)


def judged(runs: pl.DataFrame) -> pl.DataFrame:
    own = runs.filter(arm="b").with_columns(selected_moe=pl.col("test_loss") - pl.col("val_loss"))
    return by_group(own.with_columns(group_id="dataset", experiment=0, optimizer="arm"))


def share(rows: pl.DataFrame, holds: pl.Expr) -> float:
    """Return the share of studies with any such verdict."""
    return float(rows.group_by("study").agg(holds.fill_null(False).any().alias("any"))["any"].to_numpy().mean())


def rates_on_one_dataset(world: World, studies: int) -> dict[str, tuple[float, float]]:
    """Return each verdict's rate where it is false, and where an effect is planted."""

    def clear(measure: str, seed: int, **changes: float) -> float:
        return share(compared(simulate_runs(replace(world, **changes), studies, seed)), pl.col(f"{measure}_p") < ALPHA)  # type: ignore[arg-type]

    def of_arm(verdict: str, seed: int, **changes: float) -> float:
        return share(judged(simulate_runs(replace(world, **changes), studies, seed)), pl.col(verdict))  # type: ignore[arg-type]

    planted = 0.09 if world.rows < 3000 else 0.03
    return {
        "Test loss, two fixed models": (
            clear("test_loss_diff", 1, **FIXED),
            clear("test_loss_diff", 2, **FIXED, worse_by=planted),
        ),
        "Test loss, two searches": (clear("test_loss_diff", 3), clear("test_loss_diff", 4, worse_by=planted)),
        "MOE of two searches": (clear("moe_diff", 5), clear("moe_diff", 6, flattered_by=0.05)),
        "Overtuning of two searches": (
            clear("overtuning_diff", 7),
            clear("overtuning_diff", 12, last_worse_by=0.1, flattered_by=0.1),
        ),
        "The score is too optimistic": (of_arm("optimistic", 8, trials=1), of_arm("optimistic", 9, flattered_by=0.05)),
        "The MOE rises": (of_arm("adaptive", 10), of_arm("adaptive", 11, flattered_by=0.05)),
    }


def rates_over_datasets(world: World, studies: int, ranked: int = 1000) -> dict[str, tuple[float, float]]:
    """Return the same for verdicts over datasets. Only the first `ranked` studies get the slower test of ranks."""

    def found(seed: int, **changes: float) -> dict[str, float]:
        runs = simulate_runs(replace(world, **changes), studies, seed)  # type: ignore[arg-type]
        # A rank correlation over a few trials takes few values, unlike that of any real search.
        longer = replace(world, trials=16, **changes)  # type: ignore[arg-type]
        pooled = effects(by_dataset := compared(runs))
        means = by_dataset.sort("dataset").select("test_loss", "baseline_test_loss").to_numpy()
        p_values = [statistical_tests.friedman(one)[1] or 1 for one in np.split(means, studies)[:ranked]]
        return {
            "Test loss, datasets in general": share(pooled, pl.col("test_loss_diff_p") < ALPHA),
            "Test loss, these datasets": share(pooled, pl.col("test_loss_diff_fixed_p") < ALPHA),
            "Test loss, any one dataset": share(by_dataset, pl.col("test_loss_diff_corrected_p") < ALPHA),
            "MOE, datasets in general": share(pooled, pl.col("moe_diff_p") < ALPHA),
            "MOE, these datasets": share(pooled, pl.col("moe_diff_fixed_p") < ALPHA),
            "MOE, any one dataset": share(by_dataset, pl.col("moe_diff_corrected_p") < ALPHA),
            "Overtuning, datasets in general": share(pooled, pl.col("overtuning_diff_p") < ALPHA),
            "Overtuning, these datasets": share(pooled, pl.col("overtuning_diff_fixed_p") < ALPHA),
            "Overtuning, any one dataset": share(by_dataset, pl.col("overtuning_diff_corrected_p") < ALPHA),
            "The MOE rises on any one dataset": share(judged(simulate_runs(longer, studies, seed)), pl.col("adaptive")),
            "The ranks differ": float(np.mean(np.array(p_values) < ALPHA)),
        }

    null, planted = found(20), found(21, worse_by=0.05, flattered_by=0.05)
    overtuned = found(23, last_worse_by=0.1, flattered_by=0.1)
    planted |= {name: rate for name, rate in overtuned.items() if name.startswith("Overtuning")}
    # An arm that is better on some datasets and worse on others is no better in general.
    varying = found(22, worse_spread=0.02)
    general = ("Test loss, datasets in general", "The ranks differ")
    return {name: (max(rate, varying[name] * (name in general)), planted[name]) for name, rate in null.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--studies", type=int, default=2000, help="simulated for each case, and at least half for the largest"
    )
    options = parser.parse_args()
    rows = []
    for n_rows, repetitions, datasets in product((750, 50_000), (5, 20, 100), (1, 3, 12, 45)):
        world = World(n_rows, repetitions, datasets, trials=12 if datasets == 1 else 4)
        studies = min(options.studies, 1_000_000 // (repetitions * datasets))
        measure = rates_on_one_dataset if datasets == 1 else rates_over_datasets
        batches = [measure(replace(world, batch=n), studies) for n in range(ceil(options.studies / 2 / studies))]
        rates = {name: np.mean([batch[name] for batch in batches], axis=0) for name in batches[0]}
        studies *= len(batches)
        print(world.rows, repetitions, datasets, studies, *(f"{a:.3f}/{b:.2f}" for a, b in rates.values()), flush=True)
        rows += [(name, repetitions, *rate) for name, rate in rates.items()]
    frame = pl.DataFrame(rows, ["verdict", "repetitions", "wrong", "found"], orient="row").fill_nan(None)
    by_repetitions = {f"found, {n}": pl.col("found").filter(repetitions=n).min() for n in (5, 20, 100)}
    with pl.Config(tbl_rows=-1, fmt_str_lengths=40, float_precision=3):
        print(
            frame.group_by("verdict", maintain_order=True).agg(pl.max("wrong"), mean=pl.mean("wrong"), **by_repetitions)
        )


if __name__ == "__main__":
    main()

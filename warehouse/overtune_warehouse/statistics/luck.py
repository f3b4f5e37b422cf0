"""A split's luck, which all good models of a run share, and which can be subtracted from its selected MOE.

docs/method.md says why the term has a mean of zero, and where it has not.
"""

from typing import Any

import polars as pl

from overtune_runner.core.metrics import STORED_METRICS
from overtune_runner.resampling import RESAMPLINGS

# The origins of the trials that were proposed without feedback.
UNGUIDED = ("initial", "random", "warm start")
BEST_SHARE = 0.15
FACTS: dict[str, Any] = {"luck_power": pl.Int32, "luck_folds": pl.Int32}


def luck_facts(header: dict[str, Any]) -> dict[str, Any]:
    """Return what `split_luck` needs from a run's header, or nothing if the term would be biased for that run."""
    settings = header["settings"]
    if not header.get("n_train") or settings.get("stop", {}).keys() - {"seconds"}:
        return {}
    spec = RESAMPLINGS[settings["resampling"]["name"]](**settings["resampling"])
    # In all these cases, the validation losses decide which trials have a loss, or the trials differ in their rows.
    if spec.reshuffle or spec.repeats > 1 or not all(remedy.allows_shared_fits for remedy in spec.remedies.values()):
        return {}
    if spec.n_folds > 1 and (spec.remedies or not spec.partitions_pool):
        return {}
    return {"luck_power": STORED_METRICS[header["metric"]].row_mean_power, "luck_folds": spec.n_folds}


def split_luck(trials: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """Return `run_id` and `split_luck`, for the runs that have one. `runs` holds their sizes and `luck_facts`."""
    folds, power, n_val, n_test = pl.col("luck_folds"), pl.col("luck_power"), pl.col("n_val"), pl.col("n_test")
    # With fidelities, a trial's promotion depends on its validation loss.
    whole = trials.group_by("run_id").agg(pl.col("fidelity").min()).filter(fidelity=1).select("run_id")
    runs = runs.select("run_id", folds, power, n_val, n_test).drop_nulls().join(whole, on="run_id")
    # An export keeps no folds' losses, which holdout can do without.
    by_fold = {
        part: pl.when(folds == 1).then(pl.concat_list(f"{part}_loss")).otherwise(f"{part}_fold_losses")
        for part in ("val", "test")
    }
    val, test, fold = pl.col("val") ** power, pl.col("test") ** power, ("run_id", "fold")
    fold_rows = n_val // folds + (pl.col("fold") < n_val % folds)
    return (
        trials.lazy()
        .filter(pl.col("origin").is_in(UNGUIDED), pl.col("moe").is_not_null())
        .join(runs.lazy(), on="run_id", maintain_order="left")
        .select("run_id", folds, power, n_val, n_test, **by_fold, fold=pl.int_ranges(folds))
        .filter(pl.col("val").list.len() == folds)
        .explode("val", "test", "fold")
        # It does not depend on which of these rows validate. Rounding keeps that true of ties.
        .with_columns(both=((fold_rows * val + n_test * test) / (fold_rows + n_test)).round_sig_figs(9))
        .filter(pl.col("both").rank("ordinal").over(fold) <= (BEST_SHARE * pl.len().over(fold)).ceil())
        # For RMSE this is the MOE to first order, whose mean, unlike that of the MOE itself, is exactly zero.
        .with_columns(gap=(test - val) / (power * pl.col("both").clip(1e-300) ** (1 - 1 / power)))
        .group_by("run_id")
        .agg(split_luck=pl.col("gap").mean())
        .filter(pl.col("split_luck").is_finite())
        .collect()
    )

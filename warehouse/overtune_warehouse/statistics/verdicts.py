"""Verdicts on one arm: whether its score is too optimistic, whether it gets more so, and whether it overtunes."""

import polars as pl

from overtune_warehouse.statistics.inference import (
    ALPHA,
    IS_UNIT_FREE,
    holm,
    over_datasets,
    share_interval,
    standard_error,
    with_interval,
)

# A dataset that has no result yet still counts in the correction.
FAMILY = ["study", "experiment", "resampling", "optimizer"]


def by_group(runs: pl.DataFrame) -> pl.DataFrame:
    """Test each group's runs. Runs are independent given the table, and the trials of one run are not."""
    plain, adjusted = pl.col("selected_moe"), pl.col("selected_moe") - pl.col("split_luck")
    is_adjusted = (adjusted.count() == plain.count()) & (plain.count() > 0)
    best = pl.when(is_adjusted).then(adjusted).otherwise(plain)
    # Half of what the winner seemed to gain over the constant predictor, less what it gained on the test rows.
    lost = pl.col("test_loss") - (pl.col("constant_loss") + pl.col("val_loss")) / 2
    means = {"spearman": pl.col("spearman"), "moe": best, "lost": lost}
    groups = runs.group_by("group_id", *FAMILY).agg(
        is_adjusted=is_adjusted,
        seems_to_gain=pl.mean("val_loss") < pl.mean("constant_loss"),
        **{name: values.mean() for name, values in means.items()},
        **{f"{name}_se": standard_error(values) for name, values in means.items()},
        **{f"{name}_n": values.count() for name, values in means.items()},
    )
    for name in means:
        groups = with_interval(groups, name, f"{name}_n")
    rising = pl.when(pl.col("spearman") > 0).then(pl.col("spearman_p") / 2).otherwise(1 - pl.col("spearman_p") / 2)
    groups = groups.with_columns(trend_p=rising, optimism_p=holm(pl.col("moe_p"), FAMILY))
    return groups.with_columns(adaptive_p=holm(pl.col("trend_p"), FAMILY)).with_columns(
        adaptive=pl.col("adaptive_p") < ALPHA,
        optimistic=pl.when(pl.col("optimism_p").is_not_null()).then(
            (pl.col("optimism_p") < ALPHA) & (pl.col("moe") > 0)
        ),
        mostly_luck=pl.col("seems_to_gain") & (pl.col("lost") > 0) & (holm(pl.col("lost_p"), FAMILY[:2]) < ALPHA),
    )


def by_experiment(summary: pl.DataFrame) -> pl.DataFrame:
    """Average each arm's MOE over an experiment's datasets of one metric, as far as all its arms have results."""
    block = ["study", "experiment", "metric"]
    arms = pl.len().over(*block, "dataset")
    rows = summary.filter(pl.col("repetitions") > 0).with_columns(arms=arms)
    rows = rows.filter(pl.col("arms") == pl.col("arms").max().over(block))
    rows = rows.with_columns(
        is_share=~IS_UNIT_FREE
        & (pl.col("dataset").n_unique().over(block) > 1)
        & (pl.col("constant_loss") > 0).fill_null(False).all().over(block),
        moe=pl.coalesce("adjusted_moe", "selected_moe"),
        moe_se=pl.coalesce("adjusted_moe_se", "selected_moe_se"),
    ).with_columns(unit=pl.when("is_share").then("constant_loss").otherwise(1))
    return over_datasets(
        rows,
        [*block, "arm", "is_share"],
        ["moe"],
        "repetitions",
        dataset_names=pl.col("dataset").unique(maintain_order=True),
        repetitions=pl.sum("repetitions"),
        is_adjusted=pl.col("adjusted_moe").count() > 0,
        tested_on=pl.col("optimistic").count(),
        optimistic_on=pl.sum("optimistic"),
        trend_tested_on=pl.col("adaptive").count(),
        adaptive_on=pl.sum("adaptive"),
    ).drop("moe_p", "moe_fixed_p")


def overtuning_by_arm(runs: pl.DataFrame) -> pl.DataFrame:
    """Say how often each arm overtunes, and by how much among the runs that gained enough for a ratio to mean much."""
    relative = pl.col("relative_overtuning").filter(~pl.col("set_aside"))
    arms = runs.group_by("study", "arm", "protocol", maintain_order=True).agg(
        datasets=pl.n_unique("dataset"),
        repetitions=pl.len(),
        overtuned_runs=(pl.col("overtuning") > 0).sum(),
        set_aside_runs=pl.sum("set_aside"),
        zero_share=(relative == 0).mean(),
        severe_share=(relative > 1).mean(),
        median_relative_overtuning=relative.median(),
    )
    low, high = share_interval(hits := pl.col("overtuned_runs"), n := pl.col("repetitions"))
    return arms.with_columns(overtuned_share=hits / n, overtuned_share_low=low, overtuned_share_high=high)

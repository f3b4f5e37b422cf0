"""Which trial a run would return after each of its trials, and how much it has overtuned by then."""

import polars as pl

from overtune_runner.core.trial import tier

TIER: pl.Expr = tier(pl.col("fidelity").fill_null(1), pl.col("origin").fill_null(""))


def with_incumbents(trials: pl.DataFrame) -> pl.DataFrame:
    """Add to each trial the state of its run after it. Rows are in order, and without `run_id` they are one run."""
    trials = trials if "run_id" in trials.columns else trials.with_columns(run_id=pl.lit(""))
    val, test, first = pl.col("val_loss"), pl.col("test_loss"), pl.col("iteration") == 1

    contending, starts, tiers, is_last_tier = pl.lit(True), first, [], pl.lit(True)
    # Few runs have tiers, and keeping track of them would slow every build.
    if trials.select(TIER.n_unique()).item() > 1:
        trials = trials.with_columns(top=pl.when(val.is_not_null()).then(TIER).otherwise(-1).cum_max().over("run_id"))
        contending, starts, tiers = pl.col("top") == TIER, first | (pl.col("top").diff() != 0), ["top"]
        is_last_tier = pl.col("top").max().over("run_id") == TIER

    def lowest_so_far(loss: pl.Expr) -> pl.Expr:
        """Return the running minimum within the highest tier so far, as tiers are not comparable."""
        return loss.fill_null(float("inf")).cum_min().over("run_id", *tiers).replace(float("inf"), None)

    contending_val, incumbent_test = pl.when(contending).then(val), pl.col("incumbent_test_loss")
    # The loss must be strictly lower, so that a tie goes to the earlier trial.
    improved = contending_val < pl.when(~starts).then(lowest_so_far(contending_val).shift()).fill_null(float("inf"))
    # A run's first row stops the previous run's incumbent from being carried over.
    source = pl.when(improved | first).then(pl.int_range(pl.len())).forward_fill()
    gain = pl.col("first_incumbent_test_loss") - (best_incumbent := pl.col("best_incumbent_test_loss"))
    return (
        trials.with_columns(source=source)
        .with_columns(
            moe=test - val,
            may_win=val.is_not_null() & is_last_tier,
            incumbent=pl.when(val.is_not_null()).then("iteration").gather("source"),
            incumbent_val_loss=val.gather("source"),
            incumbent_test_loss=test.gather("source"),
        )
        .with_columns(
            best_test_loss=lowest_so_far(pl.when(contending).then(test)),
            best_incumbent_test_loss=lowest_so_far(incumbent_test),
            first_incumbent_test_loss=incumbent_test.first(ignore_nulls=True).over("run_id", *tiers),
        )
        .with_columns(regret=incumbent_test - pl.col("best_test_loss"), overtuning=incumbent_test - best_incumbent)
        .with_columns(relative_overtuning=pl.when(gain > 0).then(pl.col("overtuning") / gain))
        .drop("source", "top", strict=False)
    )

"""Which trial a run would return after each of its trials, and how much it has overtuned by then."""

import polars as pl

from overtune_runner.core.trial import tier

TIER: pl.Expr = tier(pl.col("fidelity").fill_null(1), pl.col("origin").fill_null(""))
# Each of these comes twice: for the search's own models and, with the prefix, for their refits on all pooled rows.
TEST_MEASURES = (
    "incumbent_test_loss", "best_test_loss", "best_incumbent_test_loss", "first_incumbent_test_loss", "regret",
    "overtuning", "relative_overtuning",
)  # fmt: skip
REFIT = "refit_"


def with_incumbents(trials: pl.DataFrame) -> pl.DataFrame:
    """Add to each trial the state of its run after it. Rows are in order, and without `run_id` they are one run."""
    trials = trials if "run_id" in trials.columns else trials.with_columns(run_id=pl.lit(""))
    val, first = pl.col("val_loss"), pl.col("iteration") == 1

    contending, starts, tiers, is_last_tier = pl.lit(True), first, [], pl.lit(True)
    # Few runs have tiers, and keeping track of them would slow every build.
    if trials.select(TIER.n_unique()).item() > 1:
        trials = trials.with_columns(top=pl.when(val.is_not_null()).then(TIER).otherwise(-1).cum_max().over("run_id"))
        contending, starts, tiers = pl.col("top") == TIER, first | (pl.col("top").diff() != 0), ["top"]
        is_last_tier = pl.col("top").max().over("run_id") == TIER

    def lowest_so_far(loss: pl.Expr) -> pl.Expr:
        """Return the running minimum within the highest tier so far, as tiers are not comparable."""
        return loss.fill_null(float("inf")).cum_min().over("run_id", *tiers).replace(float("inf"), None)

    def with_test_measures(rows: pl.DataFrame, prefix: str, has_regret: pl.Expr) -> pl.DataFrame:
        """Add what one test protocol says of the incumbents. Its columns start with `prefix`."""
        test, incumbent = pl.col(f"{prefix}test_loss"), pl.col(f"{prefix}incumbent_test_loss")
        best, best_incumbent = pl.col(f"{prefix}best_test_loss"), pl.col(f"{prefix}best_incumbent_test_loss")
        gain = pl.col(f"{prefix}first_incumbent_test_loss") - best_incumbent
        for columns in (
            {"incumbent_test_loss": test.gather("source")},
            {
                "best_test_loss": lowest_so_far(pl.when(contending & has_regret).then(test)),
                "best_incumbent_test_loss": lowest_so_far(incumbent),
                "first_incumbent_test_loss": incumbent.first(ignore_nulls=True).over("run_id", *tiers),
            },
            {
                "regret": incumbent - best,
                "overtuning": incumbent - best_incumbent,
                "relative_overtuning": pl.when(gain > 0).then((incumbent - best_incumbent) / gain),
            },
        ):
            rows = rows.with_columns(values.alias(prefix + name) for name, values in columns.items())
        return rows

    contending_val = pl.when(contending).then(val)
    # The loss must be strictly lower, so that a tie goes to the earlier trial.
    improved = contending_val < pl.when(~starts).then(lowest_so_far(contending_val).shift()).fill_null(float("inf"))
    # A run's first row stops the previous run's incumbent from being carried over.
    trials = trials.with_columns(source=pl.when(improved | first).then(pl.int_range(pl.len())).forward_fill())
    trials = trials.with_columns(
        moe=pl.col("test_loss") - val,
        may_win=val.is_not_null() & is_last_tier,
        incumbent=pl.when(val.is_not_null()).then("iteration").gather("source"),
        incumbent_val_loss=val.gather("source"),
    )
    trials = with_test_measures(trials, "", pl.lit(True))
    if "refit_test_loss" in trials.columns and trials["refit_test_loss"].count():
        # Regret looks at all trials, so it is unknown if only the incumbents were refitted.
        never_led = val.is_not_null() & (pl.col("incumbent") != pl.col("iteration"))
        others = pl.col("refit_test_loss").filter(never_led)
        trials = with_test_measures(trials, REFIT, ((others.count() > 0) | (others.len() == 0)).over("run_id"))
    else:
        trials = trials.with_columns(pl.lit(None, pl.Float64).alias(REFIT + name) for name in TEST_MEASURES)
    return trials.drop("source", "top", strict=False)

"""Compares arms: on each dataset, paired by repetition, and then over the datasets."""

import polars as pl

from overtune_warehouse.statistics.inference import ALPHA, IS_UNIT_FREE, finite, holm, over_datasets, with_interval

MEASURES = ("test_loss_diff", "moe_diff", "adjusted_moe_diff", "overtuning_diff", "refit_diff", "refit_overtuning_diff")
BETWEEN_MODELS = ("test_loss_diff", "refit_diff")
PAIR = ["study", "factor", "arm", "baseline", "to_baseline", "family_key", "equal_cost", "cut"]
OUTCOMES = ("val_loss", "test_loss", "overtuning", "refit_test_loss", "refit_overtuning")
# A table's own luck cancels within a run, but for how far apart it puts the best trials. In simulation, that left at
# most this share of the variance that it leaves in a loss.
WITHIN_RUN_SHARE = 0.06


def contrasts(pairs: pl.DataFrame, choices: pl.DataFrame, steps: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each of the `pairs` of arms and each dataset, and a second one where their costs differ."""
    theirs = choices.filter("is_tuned_metric").rename({"arm": "baseline"})
    paired = pairs.join(choices, on=["study", "arm"]).join(
        theirs, on=["study", "baseline", "dataset", "metric", "split"], suffix="_b"
    )
    pair, fits, their_fits = ["study", "arm", "baseline"], pl.col("fits"), pl.col("fits_b")
    # An imported run counts its trials, and what a trial costs under its resampling is unknown.
    has_costs = ~pl.col("is_imported") | (pl.col("resampling") == pl.col("resampling_b"))
    paired = paired.with_columns(equal_cost=(has_costs & (fits == their_fits)).all().over(pair), cut=False)
    can_cut = has_costs & ((fits <= their_fits) | pl.col("can_cut")) & ((their_fits <= fits) | pl.col("can_cut_b"))
    cut = _at_equal_cost(paired.filter(~pl.col("equal_cost") & can_cut.all().over(pair)), steps)
    return _by_dataset(pl.concat([paired, cut]).drop_nulls(["test_loss", "test_loss_b"]))


def effects(contrasts: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each pair of arms and each metric, and one over all datasets where the metrics differ."""
    several = pl.col("metric").n_unique().over(PAIR) > 1
    by_metric = contrasts.with_columns(is_share=~IS_UNIT_FREE & (pl.len().over(*PAIR, "metric") > 1), overall=~several)
    mixed = contrasts.filter(several).with_columns(metric=pl.lit(None, pl.String), is_share=True, overall=True)
    rows = pl.concat([by_metric, mixed]).filter(~pl.col("is_share") | (pl.col("constant_loss") > 0))
    tallies = {
        f"{name}_{word}_on": (holds & (pl.col(f"{name}_corrected_p") < ALPHA)).sum()
        for name in MEASURES
        for word, holds in (("lower", pl.col(name) < 0), ("higher", pl.col(name) > 0))
    }
    pooled = over_datasets(
        rows.with_columns(unit=pl.when("is_share").then("constant_loss").otherwise(1)),
        [*PAIR, "metric", "is_share", "overall"],
        MEASURES,
        "pairs",
        pairs=pl.sum("pairs"),
        dataset_names=pl.col("dataset").sort(),
        fits=pl.mean("fits"),
        time_ratio=pl.mean("time_ratio"),
        baseline_test_loss=(pl.col("baseline_test_loss") / pl.col("unit")).mean(),
        constant_loss=(pl.col("constant_loss") / pl.col("unit")).mean(),
        **tallies,
    ).with_columns(
        is_remedy=pl.col("to_baseline") & (pl.col("factor") != "several"),
        scope=pl.when(~pl.col("overall")).then("metric"),
    )
    # A comparison is corrected among those against the same level of its factor. Against the study's baseline, it is
    # also corrected among those of all factors.
    corrected = (
        pl.max_horizontal(
            holm(p, ["study", "scope", "family_key"]),
            pl.when("is_remedy").then(holm(p, ["study", "scope", "is_remedy"])),
        )
        for p in (pl.col(f"{name}{kind}_p") for name in MEASURES for kind in ("", "_fixed"))
    )
    return pooled.with_columns(corrected).drop("is_remedy", "scope", "family_key")


def _at_equal_cost(paired: pl.DataFrame, steps: pl.DataFrame) -> pl.DataFrame:
    """Take the costlier run of each pair back to the incumbent that it had at the other's cost."""
    rows = paired.with_columns(equal_cost=True, cut=True, spent=pl.min_horizontal("fits", "fits_b") + 1e-3)
    for side in ("", "_b"):
        then = steps.select(
            pl.col("run_id").alias(f"run_id{side}"), pl.col(OUTCOMES).name.suffix("_then"), spent="cost"
        )
        rows = rows.sort("spent").join_asof(then.sort("spent"), on="spent", by=f"run_id{side}", check_sortedness=False)
        is_costlier = pl.col(f"fits{side}") > pl.col("spent")
        earlier = {name + side: pl.when(is_costlier).then(f"{name}_then").otherwise(name + side) for name in OUTCOMES}
        rows = rows.with_columns(**earlier).drop("^.*_then$")
    return rows.with_columns(fits=(spent := pl.min_horizontal("fits", "fits_b")), fits_b=spent).drop("spent")


def _by_dataset(paired: pl.DataFrame) -> pl.DataFrame:
    def difference(name: str) -> pl.Expr:
        return pl.col(name) - pl.col(f"{name}_b")

    test, moe = difference("test_loss"), difference("test_loss") - difference("val_loss")
    # On the same validation rows the luck cancels, and subtracting two estimates of it would only add noise.
    is_adjusted = (pl.col("resampling") != pl.col("resampling_b")).any() & (difference("split_luck").null_count() == 0)
    adjusted = moe - pl.when(is_adjusted).then(difference("split_luck")).otherwise(0)
    differences = dict(zip(MEASURES, (test, moe, adjusted, *map(difference, OUTCOMES[2:])), strict=True))
    measures = {}
    for name, values in differences.items():
        of_table = _table_variance(values, moe) if name in BETWEEN_MODELS else _variance_left_within_runs(values)
        # A mean over some of the pairs would stand beside the count of all.
        is_whole = values.null_count() == 0
        measures[name] = pl.when(is_whole).then(values.mean())
        measures[f"{name}_se"] = pl.when(is_whole).then(finite((values.var() / pl.len() + of_table).sqrt()))
    rows = paired.group_by(*PAIR, "dataset", "task", "metric").agg(
        pairs=pl.len(),
        same_test_rows=(pl.col("test_rows") == pl.col("test_rows_b")).all(),
        fits=pl.mean("fits"),
        time_ratio=finite(pl.sum("cpu_seconds") / pl.sum("cpu_seconds_b")),
        constant_loss=pl.mean("constant_loss_b"),
        test_loss=pl.mean("test_loss"),
        baseline_test_loss=pl.mean("test_loss_b"),
        selected_moe=(pl.col("test_loss") - pl.col("val_loss")).mean(),
        baseline_moe=(pl.col("test_loss_b") - pl.col("val_loss_b")).mean(),
        **measures,
    )
    for name in MEASURES:
        rows = with_interval(rows, name, "pairs").with_columns(
            holm(pl.col(f"{name}_p"), PAIR).alias(f"{name}_corrected_p")
        )
    return rows.sort(*PAIR, "dataset", "metric")


def _table_variance(differences: pl.Expr, moe_differences: pl.Expr) -> pl.Expr:
    """Return the variance that comes from the table itself, which no number of repetitions on it averages away."""
    n_rows, n_test = pl.max("n_rows"), pl.max_horizontal("n_test", "n_test_b").max()
    # Of two arms with different sizes, the one with fewer rows makes most of the noise.
    n_pool, n_val = (pl.min_horizontal(name, f"{name}_b").min() for name in ("n_pool", "n_val"))
    nadeau_bengio = differences.var() * n_test / (n_rows - n_test)
    # Where most rows test, the runs differ mostly by their searches, which Nadeau and Bengio would blame on the rows.
    # A difference between the arms on single rows shows in the MOEs too, and that bounds its variance.
    of_one_row = moe_differences.var() / (1 / n_val + 1 / n_test)
    of_large_table = (of_one_row + differences.var() * n_pool) / n_rows
    # An import says only what share of the rows test. A benchmark has no rows, and its repetitions are independent.
    share = pl.max("test_share").fill_null(0)
    without_rows = differences.var() * share / (1 - share)
    return (
        pl.when(n_rows.is_null())
        .then(without_rows)
        .when(2 * n_test <= n_rows)
        .then(nadeau_bengio)
        .otherwise(of_large_table)
    )


def _variance_left_within_runs(differences: pl.Expr) -> pl.Expr:
    validated = pl.max_horizontal("n_val", "n_val_b").max() / pl.max("n_rows")
    return (
        WITHIN_RUN_SHARE
        * differences.var()
        * pl.coalesce(validated, pl.when(pl.max("test_share") > 0).then(1 - pl.max("test_share")), 0)
    )

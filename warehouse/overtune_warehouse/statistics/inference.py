"""Intervals and tests for means: over the repetitions on one dataset, and over datasets.

docs/method.md has the reasons.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import special

from overtune_runner.core.metrics import STORED_METRICS

ALPHA = 0.05
IS_UNIT_FREE = pl.col("metric").is_in([name for name, metric in STORED_METRICS.items() if metric.is_unit_free])


def half_width(error: pl.Expr, n: pl.Expr) -> pl.Expr:
    """Return half the width of the 95% Student's t interval for a mean of n values."""
    return error * _from_scipy(lambda freedom: special.stdtrit(freedom, 1 - ALPHA / 2), n - 1)


def p_value(mean: pl.Expr, error: pl.Expr, n: pl.Expr) -> pl.Expr:
    """Return the two-sided p. It is null where the values do not vary, since they then say nothing of their noise."""
    t = pl.when(error > 1e-9 * mean.abs()).then(mean.abs() / error)
    return 2 * _from_scipy(special.stdtr, n - 1, -t)


def share_interval(hits: pl.Expr, n: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """Return Clopper and Pearson's 95% interval for a share. It also holds if the chances differ between datasets."""
    low = _from_scipy(lambda a, b: special.betaincinv(a, b, ALPHA / 2), hits, n - hits + 1)
    high = _from_scipy(lambda a, b: special.betaincinv(a, b, 1 - ALPHA / 2), hits + 1, n - hits)
    return pl.when(hits > 0).then(low).otherwise(0), pl.when(hits < n).then(high).otherwise(1)


def holm(p: pl.Expr, family: Sequence[str]) -> pl.Expr:
    """Return Holm's adjusted p-values. An untested member counts towards the family's size."""
    stepped = p * (pl.len() - pl.int_range(pl.len()))
    return stepped.cum_max().clip(upper_bound=1).over(family, order_by=p.fill_null(2))


def standard_error(values: pl.Expr) -> pl.Expr:
    return finite(values.std() / values.count().sqrt())


def finite(values: pl.Expr) -> pl.Expr:
    """A diverged loss can be too large to square."""
    return pl.when(values.is_finite()).then(values)


def with_interval(rows: pl.DataFrame, name: str, n: str) -> pl.DataFrame:
    """Add the interval and the p of a mean, from the columns NAME and NAME_se."""
    mean, error = pl.col(name), pl.col(f"{name}_se")
    margin = half_width(error, pl.col(n))
    return rows.with_columns(
        **{f"{name}_low": mean - margin, f"{name}_high": mean + margin, f"{name}_p": p_value(mean, error, pl.col(n))}
    )


def over_datasets(
    rows: pl.DataFrame, keys: list[str], measures: Sequence[str], n: str, **others: pl.Expr
) -> pl.DataFrame:
    """Average each measure over the datasets, after dividing it by the column `unit`.

    Its interval and p take the dataset as their unit. Those named `fixed` hold only for these very datasets.
    """
    means = {}
    for name in measures:
        value, error = pl.col(name) / pl.col("unit"), pl.col(f"{name}_se") / pl.col("unit")
        means[name] = pl.when(value.null_count() == 0).then(value.mean())
        means[f"{name}_se"] = pl.when(value.null_count() == 0).then(standard_error(value))
        means[f"{name}_fixed_se"] = pl.when(error.null_count() == 0).then(finite((error**2).sum().sqrt() / pl.len()))
    pooled = rows.group_by(keys, maintain_order=True).agg(datasets=pl.len(), fewest=pl.min(n), **others, **means)
    for name in measures:
        # The fewest degrees of freedom of any dataset are safe however unequal the variances are.
        error, fewest = pl.col(f"{name}_fixed_se"), pl.col("fewest")
        fixed = {f"{name}_margin": half_width(error, fewest), f"{name}_fixed_p": p_value(pl.col(name), error, fewest)}
        pooled = with_interval(pooled, name, "datasets").with_columns(**fixed).drop(f"{name}_se", f"{name}_fixed_se")
    return pooled.drop("fewest")


def _from_scipy(function: object, *arguments: pl.Expr) -> pl.Expr:
    def apply(columns: Sequence[pl.Series]) -> pl.Series:
        return pl.Series(function(*(np.asarray(column) for column in columns)), nan_to_null=True)  # type: ignore[operator]

    return pl.map_batches([argument.cast(pl.Float64) for argument in arguments], apply, pl.Float64)

"""Turns traces into rows of `trials` and of the per-run measures."""

import json
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa

from overtune_runner import trace
from overtune_runner.study.spec import DEFAULT_FOLDS, DEFAULT_NOISE_RATE
from overtune_runner.trace import Trace

TRIAL_SCHEMA = pa.schema(field for field in trace.SCHEMA if not field.name.endswith("_fold_losses"))
# A regression trial has diverged when its loss is this many times the constant predictor's.
DIVERGENCE = 10
HEADER_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("run_id", "trace_version", "optimizer_name", "resampling_name", "noise_scale"), pl.String),
    **dict.fromkeys(("stop_reason", "data_hash", "versions", "settings"), pl.String),
    **dict.fromkeys(("run_seed", "iterations", "folds", "reserve", "n_train", "n_val", "n_test"), pl.Int64),
    **dict.fromkeys(("noise_rate", "constant_loss", "cpu_seconds"), pl.Float64),
    **dict.fromkeys(("limit_fired", "default_sizes", "is_regression"), pl.Boolean),
}


@dataclass(frozen=True)
class Batch:
    trials: pl.DataFrame
    runs: pl.DataFrame


def make_batch(traces: list[tuple[str, Trace]]) -> Batch:
    """`traces` pairs each trace with its version in the store."""
    headers = pl.DataFrame([_header_row(version, one.header) for version, one in traces], schema=HEADER_SCHEMA)
    tables = [TRIAL_SCHEMA.empty_table(), *(one.trials for _, one in traces)]
    trials = pl.DataFrame(pa.concat_tables(tables, promote_options="permissive").combine_chunks())
    run = pl.int_range(len(traces), eager=True).repeat_by(pl.Series([len(t) for t in tables[1:]], dtype=pl.Int64))
    owners = headers.select("run_id", "constant_loss", "is_regression")[run.explode()]
    trials = with_incumbents(pl.concat([owners, trials], how="horizontal"))
    worst = pl.max_horizontal("val_loss", "test_loss")
    trials = trials.with_columns(
        diverged=(pl.col("is_regression") & (worst > DIVERGENCE * pl.col("constant_loss"))).fill_null(False)
    ).drop("constant_loss", "is_regression")
    return Batch(trials, headers.drop("is_regression").join(_per_run(trials), on="run_id"))


def with_incumbents(trials: pl.DataFrame) -> pl.DataFrame:
    """Adds, for each trial, the state of its run after it. Rows are in order within a run."""
    val, test, first = pl.col("val_loss"), pl.col("test_loss"), pl.col("iteration") == 1

    def lowest_so_far(loss: pl.Expr) -> pl.Expr:
        return loss.fill_null(float("inf")).cum_min().over("run_id").replace(float("inf"), None)

    # Strictly lower, so that ties go to the earliest.
    earlier = pl.when(~first).then(lowest_so_far(val).shift())
    improved = val < earlier.fill_null(float("inf"))
    row = pl.int_range(pl.len())
    # A run's first row stops the previous run's incumbent from being carried over.
    source = pl.when(improved | first).then(row).forward_fill()
    return (
        trials.with_columns(source=source)
        .with_columns(
            moe=test - val,
            incumbent=pl.when(val.is_not_null()).then("iteration").gather("source"),
            incumbent_val_loss=val.gather("source"),
            incumbent_test_loss=test.gather("source"),
        )
        .with_columns(
            best_test_loss=lowest_so_far(test),
            best_incumbent_test_loss=lowest_so_far(pl.col("incumbent_test_loss")),
        )
        .drop("source")
    )


def _per_run(trials: pl.DataFrame) -> pl.DataFrame:
    scored = pl.col("moe").is_not_null()
    # Rounded, so that equal differences of error rates rank as ties.
    moe = pl.col("moe").round_sig_figs(10)
    test, best_incumbent = pl.col("test_loss"), pl.col("best_incumbent_test_loss")
    gain = pl.col("first_test_loss") - best_incumbent
    return (
        trials.group_by("run_id")
        .agg(
            trials=pl.len(),
            failed_trials=(pl.col("status") != "ok").sum(),
            diverged_trials=pl.col("diverged").sum(),
            incumbent=pl.col("incumbent").last(),
            val_loss=pl.col("incumbent_val_loss").last(),
            test_loss=pl.col("incumbent_test_loss").last(),
            first_test_loss=pl.col("incumbent_test_loss").drop_nulls().first(),
            best_test_loss=pl.col("best_test_loss").last(),
            best_incumbent_test_loss=best_incumbent.last(),
            spearman=pl.corr(pl.col("iteration").filter(scored).rank(), moe.filter(scored).rank()).fill_nan(None),
        )
        .with_columns(
            selected_moe=test - pl.col("val_loss"),
            regret=test - pl.col("best_test_loss"),
            overtuning=test - best_incumbent,
            relative_overtuning=pl.when(gain > 0).then((test - best_incumbent) / gain),
        )
    )


def _header_row(version: str, header: dict[str, Any]) -> dict[str, Any]:
    optimizer, resampling = header["settings"]["optimizer"], header["settings"]["resampling"]
    thresholdout = optimizer["name"] == "bo-tho"
    return {key: header.get(key) for key in HEADER_SCHEMA} | {
        "trace_version": version,
        "optimizer_name": optimizer["name"],
        "noise_rate": optimizer.get("noise_rate", DEFAULT_NOISE_RATE) if thresholdout else None,
        "noise_scale": optimizer.get("scale", "target") if thresholdout else None,
        "resampling_name": resampling["name"],
        "folds": resampling.get("folds", DEFAULT_FOLDS) if resampling["name"] == "cv" else 1,
        "reserve": resampling.get("reserve"),
        "default_sizes": resampling.keys().isdisjoint({"train_size", "val_size", "reserve"}),
        "iterations": header["settings"]["iterations"],
        "is_regression": header["task"] == "regression",
        "versions": json.dumps(header["versions"]),
        "settings": json.dumps(header["settings"]),
    }

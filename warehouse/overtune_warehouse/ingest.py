"""Turns traces into rows of `trials` and of the per-run measures."""

import json
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa

from overtune_runner import trace
from overtune_runner.optimizers import OPTIMIZERS
from overtune_runner.study.optimizer_spec import DEFAULT_NOISE_RATE, PLUGIN_ENTRY
from overtune_runner.study.spec import DEFAULT_FOLDS
from overtune_runner.trace import Trace
from overtune_runner.trial import FAILED
from overtune_warehouse.incumbents import with_incumbents

TRIAL_SCHEMA = pa.schema(field for field in trace.SCHEMA if not field.name.endswith("_fold_losses"))
# A regression trial has diverged when its loss is this many times the constant predictor's.
DIVERGENCE = 10
# What decides which rows are pooled and tested on.
SPLIT_OPTIONS = ("train_size", "val_size", "reserve", "stratify")
# What the publication varies.
PLAIN_OPTIONS = {"name", "noise_rate", "scale", "folds", "train_size", "val_size", "reserve"}
HEADER_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("run_id", "trace_version", "optimizer_name", "resampling_name", "noise_scale"), pl.String),
    **dict.fromkeys(("stop_reason", "data_hash", "versions", "settings", "split", "family", "objectives"), pl.String),
    **dict.fromkeys(("run_seed", "iterations", "folds", "reserve", "n_train", "n_val", "n_test"), pl.Int64),
    "results_version": pl.Int32,
    **dict.fromkeys(("noise_rate", "constant_loss", "cpu_seconds", "propose_seconds"), pl.Float64),
    **dict.fromkeys(("limit_fired", "default_sizes", "is_plain_bo", "has_remedy", "is_regression"), pl.Boolean),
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
    owners = headers.select("run_id", "constant_loss", "is_regression", "folds")[run.explode()]
    trials = with_incumbents(pl.concat([owners, trials], how="horizontal"))
    worst = pl.max_horizontal("val_loss", "test_loss")
    trials = (
        trials.with_columns(
            diverged=(pl.col("is_regression") & (worst > DIVERGENCE * pl.col("constant_loss"))).fill_null(False),
            fits=pl.coalesce("fits", "folds").cast(pl.Int32),
            fidelity=pl.col("fidelity").fill_null(1),
        )
        .with_columns(cost=(pl.col("fits") * pl.col("fidelity")).cum_sum().over("run_id").cast(pl.Float32))
        .drop("constant_loss", "is_regression", "folds")
    )
    # An export keeps a run's proposal time in its header.
    runs = headers.drop("is_regression").join(_per_run(trials), on="run_id")
    runs = runs.with_columns(pl.coalesce("propose_seconds", pl.col("proposing").replace(0, None))).drop("proposing")
    return Batch(trials, runs)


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
            failed_trials=pl.col("status").is_in(FAILED).sum(),
            fits=pl.col("cost").last().round().cast(pl.Int32).clip(1),
            proposing=pl.col("propose_seconds").cast(pl.Float64).sum(),
            diverged_trials=pl.col("diverged").sum(),
            incumbent=pl.col("incumbent").last(),
            val_loss=pl.col("incumbent_val_loss").last(),
            test_loss=pl.col("incumbent_test_loss").last(),
            first_test_loss=pl.col("first_incumbent_test_loss").last(),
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
    entry = OPTIMIZERS.get(optimizer["name"], PLUGIN_ENTRY)
    thresholdout = entry.feedback(optimizer.get("thresholdout")) == "laplace"
    split = {key: resampling[key] for key in SPLIT_OPTIONS if key in resampling}
    return {key: header.get(key) for key in HEADER_SCHEMA} | {
        "trace_version": version,
        "optimizer_name": optimizer["name"],
        "noise_rate": optimizer.get("noise_rate", DEFAULT_NOISE_RATE) if thresholdout else None,
        "noise_scale": optimizer.get("scale", "target") if thresholdout else None,
        "resampling_name": resampling["name"],
        "folds": resampling.get("folds", DEFAULT_FOLDS) if resampling["name"] == "cv" else 1,
        "reserve": resampling.get("reserve"),
        "default_sizes": resampling.keys().isdisjoint({"train_size", "val_size", "reserve"}),
        "family": entry.family if header.get("run_seed") is not None else None,
        "objectives": json.dumps(optimizer["objectives"]) if "objectives" in optimizer else None,
        "split": json.dumps(split),
        "is_plain_bo": optimizer == {"name": "bo"} and resampling == {"name": "holdout", **split},
        "has_remedy": bool({*optimizer, *resampling} - PLAIN_OPTIONS)
        or bool(header["settings"].keys() & {"fits", "stop", "learners", "space"}),
        "iterations": header["settings"]["iterations"],
        "results_version": header["settings"].get("results_version"),
        "is_regression": header["task"] == "regression",
        "versions": json.dumps(header["versions"]),
        "settings": json.dumps(header["settings"]),
    }

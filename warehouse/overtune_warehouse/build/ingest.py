"""Turns traces into rows of `trials` and of the per-run measures."""

import json
from typing import Any

import polars as pl
import pyarrow as pa

from overtune_runner.core.incumbents import REFIT, with_incumbents
from overtune_runner.core.trial import FAILED, RESCORE
from overtune_runner.resampling import RESAMPLINGS
from overtune_runner.storage import trace
from overtune_runner.storage.trace import Trace
from overtune_runner.study.optimizer_spec import DEFAULT_NOISE_RATE, OPTIMIZERS, PLUGIN_KIND
from overtune_warehouse.statistics.luck import FACTS, luck_facts, split_luck

TRIAL_SCHEMA = pa.schema(field for field in trace.SCHEMA if not field.name.endswith("_fold_losses"))
# A regression trial has diverged when its loss is this many times the constant predictor's.
DIVERGENCE = 10
PLAIN_OPTIONS = {"name", "noise_rate", "scale", "folds", "train_size", "val_size", "reserve", "refit"}
SIZE_OPTIONS = {"train_size", "val_size", "reserve", "outer_folds"}
# The columns that a build reads but does not keep.
FOLD_LOSSES = ["val_fold_losses", "test_fold_losses"]
HEADER_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("run_id", "trace_version", "optimizer_name", "resampling_name", "noise_scale"), pl.String),
    **dict.fromkeys(
        ("stop_reason", "data_hash", "versions", "settings", "test_rows", "family", "objectives"), pl.String
    ),
    **dict.fromkeys(("run_seed", "iterations", "folds", "reserve", "n_train", "n_val", "n_test"), pl.Int64),
    "results_version": pl.Int32,
    **dict.fromkeys(("n_pool", "n_ranked", "fit_budget"), pl.Int64),
    "test_share": pl.Float64,
    "is_imported": pl.Boolean,
    **FACTS,
    **dict.fromkeys(("noise_rate", "constant_loss", "cpu_seconds", "propose_seconds", "split_luck"), pl.Float64),
    **dict.fromkeys(("limit_fired", "default_sizes", "has_remedy", "has_rescoring", "is_regression"), pl.Boolean),
}


def make_batch(traces: list[tuple[str, Trace]]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rows of the trials and of the runs. `traces` pairs each trace with its version in the store."""
    headers = pl.DataFrame([_header_row(version, one.header) for version, one in traces], schema=HEADER_SCHEMA)
    tables = [trace.SCHEMA.empty_table().select(TRIAL_SCHEMA.names + FOLD_LOSSES), *(one.trials for _, one in traces)]
    trials = pl.DataFrame(pa.concat_tables(tables, promote_options="permissive").combine_chunks())
    run = pl.int_range(len(traces), eager=True).repeat_by(pl.Series([len(t) for t in tables[1:]], dtype=pl.Int64))
    owners = headers.select("run_id", "constant_loss", "is_regression", "folds", "is_imported")[run.explode()]
    trials = with_incumbents(pl.concat([owners, trials], how="horizontal"))
    trials = _without_guesses(trials) if headers["is_imported"].any() else trials
    worst = pl.max_horizontal("val_loss", "test_loss")
    trials = (
        trials.with_columns(
            diverged=(pl.col("is_regression") & (worst > DIVERGENCE * pl.col("constant_loss"))).fill_null(False),
            fits=pl.coalesce("fits", "folds").cast(pl.Int32),
            fidelity=pl.col("fidelity").fill_null(1),
        )
        .with_columns(cost=(pl.col("fits") * pl.col("fidelity")).cum_sum().over("run_id").cast(pl.Float32))
        .drop("constant_loss", "is_regression", "folds", "is_imported")
    )
    # An export keeps a run's proposal time and its split's luck in its header.
    headers = headers.update(split_luck(trials, headers.filter(pl.col("split_luck").is_null())), on="run_id")
    runs = headers.drop("is_regression", *FACTS).join(_per_run(trials), on="run_id")
    runs = runs.with_columns(pl.coalesce("propose_seconds", pl.col("proposing").replace(0, None))).drop("proposing")
    return trials.drop(*FOLD_LOSSES, f"^{REFIT}(best|first)_.*$"), runs


def _without_guesses(trials: pl.DataFrame) -> pl.DataFrame:
    """Null an imported run's regret or overtuning once a trial that it depends on lacks a test score.

    Other tools often test the winner alone, which would look like a run that never overtunes.
    """
    columns = []
    for prefix in ("", REFIT):
        lacks = pl.col("is_imported") & pl.col("may_win") & pl.col(f"{prefix}test_loss").is_null()
        led = pl.col("incumbent") == pl.col("iteration")
        for names, gaps in ((["regret"], lacks), (["overtuning", "relative_overtuning"], lacks & led)):
            columns += [pl.when(~gaps.cum_max().over("run_id")).then(prefix + name) for name in names]
    return trials.with_columns(columns)


def _per_run(trials: pl.DataFrame) -> pl.DataFrame:
    scored = pl.col("moe").is_not_null() & (pl.col("origin") != RESCORE)
    # Racing and pruning finish only the trials that look good, whose MOE rises whatever the optimizer does.
    is_fair = (pl.col("status") != "stopped").all()
    # Rounded, so that equal differences of error rates rank as ties.
    moe = pl.col("moe").round_sig_figs(10)
    return trials.group_by("run_id").agg(
        pl.col("incumbent", f"^({REFIT})?(regret|overtuning|relative_overtuning)$").last(),
        *(
            (pl.col(f"{p}first_incumbent_test_loss").last() - pl.col(f"{p}best_incumbent_test_loss").last()).alias(
                f"{p}gain"
            )
            for p in ("", REFIT)
        ),
        refit_test_loss=pl.col("refit_incumbent_test_loss").last(),
        trials=pl.len(),
        failed_trials=pl.col("status").is_in(FAILED).sum(),
        fits=pl.col("cost").last().round().cast(pl.Int32).clip(1),
        proposing=pl.col("propose_seconds").cast(pl.Float64).sum(),
        diverged_trials=pl.col("diverged").sum(),
        val_loss=(val := pl.col("incumbent_val_loss").last()),
        test_loss=(test := pl.col("incumbent_test_loss").last()),
        selected_moe=test - val,
        spearman=pl.when(is_fair).then(
            pl.corr(pl.col("iteration").filter(scored).rank(), moe.filter(scored).rank()).fill_nan(None)
        ),
    )


def _header_row(version: str, header: dict[str, Any]) -> dict[str, Any]:
    optimizer, resampling = header["settings"]["optimizer"], header["settings"]["resampling"]
    kind = OPTIMIZERS.get(optimizer["name"], PLUGIN_KIND)
    thresholdout = (dict(kind.remedies) | optimizer).get("thresholdout") == "laplace"
    is_imported = header.get("run_seed") is None
    spec = None if is_imported else RESAMPLINGS[resampling["name"]](**resampling)
    n_train, n_val = header.get("n_train") or 0, header.get("n_val") or 0
    # Repeats and folds validate on rows that the first fold trains on, so this is a bound.
    n_pool = n_val if spec and spec.n_folds > 1 and not spec.remedies else n_train + n_val
    return (
        {key: header.get(key) for key in HEADER_SCHEMA}
        | luck_facts(header)
        | {
            "trace_version": version,
            "optimizer_name": optimizer["name"],
            "noise_rate": optimizer.get("noise_rate", DEFAULT_NOISE_RATE) if thresholdout else None,
            "noise_scale": optimizer.get("scale", "target") if thresholdout else None,
            "resampling_name": resampling["name"],
            "folds": spec.n_folds if spec else 1,
            "reserve": reserve if isinstance(reserve := resampling.get("reserve"), int) else None,
            "is_imported": is_imported,
            "fit_budget": header["settings"].get("fits"),
            "default_sizes": resampling.keys().isdisjoint(SIZE_OPTIONS),
            "family": None if is_imported else kind.family,
            "objectives": json.dumps(optimizer["objectives"]) if "objectives" in optimizer else None,
            "test_rows": json.dumps(
                [header.get("n_test"), *map(resampling.get, ("stratify", "reserve", "outer_folds"))]
            ),
            "n_pool": n_pool,
            # The number of rows that have a say in the ranking of the trials.
            "n_ranked": n_pool if spec and (spec.reshuffle or spec.rescoring_fits) else n_val,
            "has_rescoring": bool(spec and spec.rescoring_fits),
            "has_remedy": bool({*optimizer, *resampling} - PLAIN_OPTIONS)
            or bool(header["settings"].keys() & {"fits", "stop", "learners", "space"}),
            "iterations": header["settings"]["iterations"],
            "results_version": header["settings"].get("results_version"),
            "is_regression": header["task"] == "regression",
            "versions": json.dumps(header["versions"]),
            "settings": json.dumps(header["settings"]),
        }
    )

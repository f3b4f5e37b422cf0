"""Validation size, cross-validation and thresholdout's noise rate."""

import polars as pl
import streamlit as st

from overtune_app.figures import curves, resampling
from overtune_app.study_view import StudyView
from overtune_app.widgets import choose, prose, show_figures, show_finding, show_table, some_arms
from overtune_warehouse.output import findings
from overtune_warehouse.output.finding_tables import contrast_table
from overtune_warehouse.output.wording import decimals, metric_title, quoted_scores, with_margin


def show(view: StudyView) -> None:
    sizes, folds, rates = findings.validation_size(view), findings.cross_validation(view), view.table("noise_rates")
    if not (sizes or folds or len(rates)):
        prose("This study varies neither the validation size, nor holdout and cv, nor thresholdout's noise rate.")
    if sizes:
        st.subheader(sizes.question)
        show_finding(sizes)
        # One line joins the arms that differ only in their validation size.
        rows = (
            view.table("validation_sizes")
            .join(view.arms.select("arm", "without_val_size"), on="arm")
            .sort("n_val", "arm")
        )
        rows = _one_dataset(rows.filter(pl.col("repetitions") > 0), "size_on")
        name = pl.when(pl.col("without_val_size").n_unique().over("optimizer") == 1).then("optimizer")
        rows = rows.with_columns(arm=name.otherwise(pl.first("arm").over("without_val_size")))
        show_figures(resampling.sweep(view, rows, "n_val", "Validation rows") + resampling.parts_by_size(view, rows))
        show_table(_sweep_table(rows, "n_val", "Validation rows"), "validation_sizes")
    if folds:
        st.subheader(folds.question)
        show_finding(folds)
        rows = _one_dataset(folds.by_dataset, "cv_on")
        with st.columns(3)[0]:
            holdout = choose("Against", "cv_against", rows["baseline"].unique(maintain_order=True).to_list())
        arms = [holdout, *rows.filter(baseline=holdout)["arm"]]
        groups = findings.distinct_cases(view).filter(pl.col("arm").is_in(arms), dataset=rows["dataset"][0])
        show_figures(curves.moe_curves(view, curves.of_arms(view, "curves", some_arms(groups))))
        show_table(contrast_table(folds.by_dataset, folds.measures), "cv_comparison")
    if len(rates := rates.filter(pl.col("repetitions") > 0)):
        st.subheader("Does thresholdout's noise rate matter?")
        if finding := findings.thresholdout(view):
            prose(" ".join(finding.answer), "answer")
        rows = (
            _one_dataset(rates, "noise_on")
            .sort("noise_rate")
            .with_columns(arm=pl.format("{}, {}", "experiment", "resampling"))
        )
        show_figures(resampling.sweep(view, rows, "noise_rate", "Noise rate"))
        show_table(_sweep_table(rows, "noise_rate", "Noise rate"), "noise_rates")


def _one_dataset(rows: pl.DataFrame, key: str) -> pl.DataFrame:
    cases = pl.format("{} ({})", "dataset", pl.col("metric").map_elements(metric_title, pl.String))
    with st.columns(2)[0]:
        return rows.filter(cases == choose("Dataset", key, rows.select(cases.unique().sort()).to_series().to_list()))


def _sweep_table(rows: pl.DataFrame, field: str, title: str) -> pl.DataFrame:
    body = []
    for row in rows.with_columns(moe="selected_moe", moe_high="selected_moe_high", val_loss=None).to_dicts():
        _, test, moe = quoted_scores(row, places := decimals(row["metric"], row["test_loss"]))
        cells = {
            "Arm": row["arm"],
            title: row[field],
            "Runs": row["repetitions"],
            f"Test {metric_title(row['metric'])}": test,
            "Selected MOE": moe,
        }
        if "adaptive_part" in row:
            cells["Adaptive part"] = with_margin(row["adaptive_part"], row["adaptive_part_high"], places, "+")
        body.append(cells)
    return pl.DataFrame(body)

"""Validation size, cross-validation and thresholdout's noise rate."""

import polars as pl
import streamlit as st

from overtune_app.figures import curves, resampling
from overtune_app.study_view import StudyView
from overtune_app.widgets import choose, note, show_figures, show_table

CONTEXT = ("experiment", "dataset", "task", "resampling")


def show(view: StudyView) -> None:
    st.subheader("Validation size")
    if len(rows := _one_dataset(view.table("validation_sizes"), "size_on", "holdout with several values of val_size")):
        rows = rows.sort("n_val", "optimizer")
        show_figures(resampling.sweep(view, rows, "n_val", "Validation rows") + resampling.parts_by_size(view, rows))
        show_table(rows.drop(CONTEXT), "validation_sizes", rows)

    st.subheader("Holdout against cross-validation")
    compared = view.table("cv_comparison")
    if len(rows := _one_dataset(compared, "cv_on", "both holdout and cv on one dataset")):
        holdout = view.of_groups("curves", rows.select(group_id="holdout_group_id")).sort("iteration")
        folded = view.of_groups("curves", rows).sort("iteration")
        both = pl.concat([holdout, folded])
        sides = (
            curves.moe_curves(view, part, f": {name}", both) for part, name in ((holdout, "holdout"), (folded, "CV"))
        )
        show_figures([figure for pair in zip(*sides, strict=True) for figure in pair])
        show_table(compared.drop("experiment", "task"), "cv_comparison", compared)

    st.subheader("Thresholdout's noise rate")
    if len(rows := _one_dataset(view.table("noise_rates"), "noise_on", "bo-tho with several values of noise_rate")):
        rows = rows.sort("noise_rate")
        # The rate is on the axis, so one line joins the differently labelled optimizers.
        label = "bo-tho" if "bo-tho" in view.colours else rows["optimizer"][0]
        show_figures(resampling.sweep(view, rows.with_columns(optimizer=pl.lit(label)), "noise_rate", "Noise rate"))
        show_table(rows.drop(CONTEXT), "noise_rates", rows)


def _one_dataset(rows: pl.DataFrame, key: str, needed: str) -> pl.DataFrame:
    if rows.is_empty():
        note(f"No results for this. It takes {needed}.")
        return rows
    names = rows["dataset"] + " (" + rows["experiment"] + ")"
    with st.columns(3)[0]:
        return rows.filter(names == choose("Dataset", key, sorted(set(names))))

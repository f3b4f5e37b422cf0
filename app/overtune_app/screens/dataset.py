"""One dataset."""

import polars as pl
import streamlit as st

from overtune_app.figures import curves, trials
from overtune_app.study_view import StudyView
from overtune_app.tables import results_table
from overtune_app.widgets import choose, narrow, note, show_figures, show_table

QUICK_TRIALS = 1000
SHOWN = {"sample": "The first runs", "all": "Every run"}
RANGES = {"all": "All trials", "best": "Zoom on the best 30%"}


def show(view: StudyView) -> None:
    groups = narrow(view.summary, "dataset", "experiment", "resampling")
    facts = view.groups.filter(group_id=groups["group_id"][0]).row(0, named=True)
    if facts["n_rows"] is not None:
        note(
            f"{facts['task'].capitalize()}, {facts['n_rows']:,} rows, {facts['n_features']:,} features. Each run has "
            f"{facts['n_train']:,} training, {facts['n_val']:,} validation and {facts['n_test']:,} test rows."
            + (f" {groups['diverged_trials'].sum():,} trials diverged." if facts["task"] == "regression" else "")
        )
    show_table(results_table(groups).drop("Dataset"), "summary", groups)
    by_iteration = view.of_groups("curves", groups).sort("iteration")

    st.subheader("Over the course of a search")
    show_figures(curves.moe_curves(view, by_iteration))
    show_figures([curves.progress(view, by_iteration)], per_row=1)

    st.subheader("Validation against test")
    left, middle, _ = st.columns(3)
    with left:
        zoom = choose("Range", "range", list(RANGES), title=RANGES.__getitem__) == "best"
    with middle:
        every = choose("Runs", "runs", list(SHOWN), title=SHOWN.__getitem__) == "all"
    show_figures(trials.validation_against_test(view, groups, zoom, 10**6 if every else QUICK_TRIALS), per_row=3)
    show_figures(trials.moe_histogram(view, groups))

    st.subheader("Do the optimizers differ?")
    block = {key: groups[key][0] for key in ("experiment", "resampling", "dataset")}
    comparisons = view.of_groups("comparisons", groups)
    order = pl.Enum(view.optimizers(view.groups))
    comparisons = comparisons.filter(pl.col("optimizer").cast(order) > pl.col("baseline").cast(order))
    note("Paired by repetition: the optimizer's value minus the baseline's.")
    show_table(
        comparisons.select("optimizer", "baseline", "pairs", "^(test_loss|moe)_diff(_se|_p)?$"),
        "comparisons",
        comparisons,
    )
    note("One-way ANOVA of the final selected MOE, with tests of normality and of equal variance.")
    show_table(view.table("anova").filter(**block).drop(block), "anova")

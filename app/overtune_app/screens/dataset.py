"""One dataset."""

import polars as pl
import streamlit as st

from overtune_app.figures import curves, trials
from overtune_app.study_view import StudyView
from overtune_app.tables import results_table
from overtune_app.widgets import choose, narrow, note, prose, show_figures, show_table, some_arms
from overtune_warehouse.output.finding_tables import contrast_table
from overtune_warehouse.output.findings import MOE, TEST_LOSS
from overtune_warehouse.output.sentences import dataset_sentence
from overtune_warehouse.output.wording import count

QUICK_TRIALS = 1000
SHOWN = {"sample": "The first runs", "all": "Every run"}
RANGES = {"all": "All trials", "best": "Zoom on the best 30%"}


def show(view: StudyView) -> None:
    answer = st.container()
    groups = narrow(view.summary, "dataset", "experiment", "resampling")
    with answer:
        prose(dataset_sentence(groups), "answer")
    facts = view.groups.filter(group_id=groups["group_id"][0]).row(0, named=True)
    if facts["n_rows"] is not None:
        note(
            f"{facts['task'].capitalize()}, {facts['n_rows']:,} rows, {facts['n_features']:,} features. Each run has "
            f"{facts['n_train']:,} training, {facts['n_val']:,} validation and {facts['n_test']:,} test rows."
            + (
                f" {count(int(groups['diverged_trials'].sum()), 'trial')} diverged."
                if facts["task"] == "regression"
                else ""
            )
        )
    show_table(results_table(groups).drop("Dataset"), "summary")

    st.subheader("Over the course of a search")
    shown = some_arms(groups)
    by_iteration = curves.of_arms(view, "curves", shown).sort("iteration")
    show_figures(curves.moe_curves(view, by_iteration))
    show_figures([curves.progress(view, by_iteration)], per_row=1)

    st.subheader("Validation against test")
    # These charts take the browser longer than the rest of the page, so they wait until they or a link ask for them.
    folded = st.expander("Charts of single trials", "range" in st.query_params, key="open-trials", on_change="rerun")
    if folded.open:
        with folded:
            _single_trials(view, groups, shown)

    st.subheader("Do the optimizers differ?")
    order, block = pl.Enum(groups["arm"]), {key: groups[key][0] for key in ("experiment", "resampling", "dataset")}
    pairs = view.of_groups("internal.group_contrasts", shown).join(
        shown, left_on="baseline_group_id", right_on="group_id", how="semi"
    )
    if len(pairs := pairs.filter(pl.col("arm").cast(order) > pl.col("baseline").cast(order))):
        note("Each difference is the arm's value minus the other's, paired by repetition.")
        show_table(contrast_table(pairs.sort("baseline", "arm"), [MOE, TEST_LOSS]).drop("Dataset"), "comparisons")
    note(
        "As in the publication, this is a one-way ANOVA of the selected MOE, with tests of normality and "
        "equal variance."
    )
    show_table(view.table("anova").filter(**block).drop(block), "anova")


def _single_trials(view: StudyView, groups: pl.DataFrame, shown: pl.DataFrame) -> None:
    left, middle, _ = st.columns(3)
    with left:
        zoom = choose("Range", "range", list(RANGES), title=RANGES.__getitem__) == "best"
    with middle:
        every = choose("Runs", "runs", list(SHOWN), title=SHOWN.__getitem__) == "all"
    show_figures(trials.validation_against_test(view, shown, zoom, 10**6 if every else QUICK_TRIALS), per_row=3)
    show_figures(trials.moe_histogram(view, groups))

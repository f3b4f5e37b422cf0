"""What helps, and which estimate of the true loss can be believed."""

import polars as pl
import streamlit as st

from overtune_app.figures import remedies
from overtune_app.study_view import StudyView
from overtune_app.widgets import choose, narrow, note, prose, show_figures, show_table
from overtune_warehouse.output.wording import count

SETS = {"single": "One remedy at a time", "all": "Every combination"}
AXIS = "Remedy minus plain BO"
ANALYZE = "The command overtune analyze adds"


def show(view: StudyView) -> None:
    st.subheader("What lowers the test loss?")
    _remedies(view, remedies.named(view.table("remedy_ranking")))
    st.subheader("Which estimate of the true loss can be believed?")
    if (estimators := view.table("estimator_ranking").sort("estimator", "optimizer")).is_empty():
        note(f"{ANALYZE} the estimators.")
        return
    order = view.groups.group_by("resampling").agg(pl.min("position"))
    estimators = narrow(estimators.join(order, on="resampling").sort("position", maintain_order=True), "resampling")
    show_figures(remedies.estimator_figures(view, estimators))
    shown = (
        "optimizer",
        "estimator",
        "repetitions",
        "relative_bias",
        "relative_error",
        "interval_coverage",
        "added_time",
    )
    show_table(estimators.select(shown), "estimator_errors", view.table("estimator_errors"))


def _remedies(view: StudyView, ranking: pl.DataFrame) -> None:
    if ranking.is_empty():
        note("No results for this. It takes an experiment with bo and holdout, and something to compare with it.")
        return
    refitted = ranking["relative_refit_diff"].null_count() == 0
    column = "relative_refit_diff" if refitted else "relative_test_diff"
    with st.columns(3)[0]:
        if choose("Show", "remedies", list(SETS), title=SETS.__getitem__) == "single":
            # The early stop needs folds, so it never comes alone.
            needs_folds = (pl.col("rule") == "early stop") & pl.col("resampling").str.contains(r"^cv\d+$")
            ranking = ranking.filter(~pl.col("remedy").str.contains(" + ", literal=True) | needs_folds)
    fair = ranking.filter("equal_cost").sort(column)
    if len(fair):
        prose(_sentences(fair, column))
        how = "The difference after a refit on all pooled rows" if refitted else "The difference without a refit"
        show_figures(
            [
                remedies.differences(fair, column, "Test loss", AXIS, how),
                remedies.differences(fair, "relative_moe_diff", "Selected MOE", AXIS, "How much the score flatters"),
            ]
        )
    if len(fair) < len(ranking):
        note("A remedy that fitted more models than plain BO did is only in the table. The key fits evens that out.")
    if not refitted:
        note(f"{ANALYZE} the remedies that are computed from traces, and the test loss after a refit.")
    shown = ("remedy", "pairs", "fits", "equal_cost", "time_ratio", "^relative_.*_diff$")
    show_table(ranking.sort(column).select(shown), "remedies", view.table("remedies"))


def _sentences(rows: pl.DataFrame, column: str) -> str:
    better, worse = (
        rows.filter(holds)["remedy"] for holds in (pl.col(f"{column}_high") < 0, pl.col(f"{column}_low") > 0)
    )
    return (
        f"Each remedy is paired with plain BO on the same rows, at the same number of model fits, on up to "
        f"{count(max(rows['datasets']), 'dataset')}. Clearly better on the test rows: {', '.join(better) or 'none'}. "
        f"Clearly worse: {', '.join(worse) or 'none'}. A lower MOE alone is no gain."
    )

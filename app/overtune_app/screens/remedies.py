"""What helps, and which estimate of the true loss can be believed."""

import polars as pl
import streamlit as st

from overtune_app.figures.comparisons import by_arm
from overtune_app.figures.estimators import estimator_figures
from overtune_app.study_view import StudyView
from overtune_app.widgets import choose, narrow, note, prose, show_figures, show_table
from overtune_warehouse.output import findings
from overtune_warehouse.output.finding_tables import effect_table
from overtune_warehouse.output.wording import count

SETS = {"single": "One remedy at a time", "all": "Several at once"}
FACTORS = {"single": ("optimizer", "resampling", "rule"), "all": ("several",)}
ANALYSED = """
    SELECT count(*), count(s.run_id) FROM (SELECT DISTINCT run_id FROM runs WHERE study = $study AND n_train > 0 AND
    incumbent > 0)
    LEFT JOIN (SELECT DISTINCT run_id FROM selections) s USING (run_id)
"""


def show(view: StudyView) -> None:
    st.subheader("What lowers the test loss at equal cost?")
    _remedies(view)
    runs, analysed = view.warehouse.query(ANALYSED, study=view.name).row(0)
    if not analysed:
        note("The command overtune analyze adds the selection rules, the estimators, and the test loss after a refit.")
        return
    if analysed < runs:
        prose(
            f"The analysis is out of date: it covers {analysed:,} of {count(runs, 'run')}. The selection rules and "
            "estimators rest on those alone, until you run overtune analyze again."
        )
    st.subheader("Which estimate of the true loss can be believed?")
    _estimators(view)


def _remedies(view: StudyView) -> None:
    answer = st.container()
    with st.columns(3)[0]:
        finding = findings.remedies(view, FACTORS[choose("Show", "remedies", list(SETS), title=SETS.__getitem__)])
    with answer:
        prose(
            " ".join(finding.answer) if finding else "No arm of this kind can be compared with the study's baseline.",
            "answer",
        )
    if finding:
        effects = finding.pooled.sort(pl.col(finding.measures[-1]) / pl.col("constant_loss"))
        note(
            "Each remedy is paired with the baseline on the same rows, and the costlier of the two is stopped at the "
            "other's number of fits. A lower MOE alone is no gain."
        )
        show_figures([by_arm(view, effects, name) for name in reversed(finding.measures)])
        show_table(effect_table(effects, finding.measures), "remedies")
    if len(costlier := findings.at_equal_cost(view.effects.filter("to_baseline")).filter(~pl.col("equal_cost"))):
        note("These arms fitted more models than the baseline. To compare at equal cost, set fits in the study file.")
        show_table(effect_table(costlier, [findings.MOE, findings.TEST_LOSS]), "costlier_remedies")


def _estimators(view: StudyView) -> None:
    order = view.groups.group_by("resampling", "optimizer").agg(pl.min("position"))
    rows = (
        view.table("estimator_ranking")
        .join(order, on=["resampling", "optimizer"])
        .sort("position", "estimator", "outer_folds")
    )
    if rows.is_empty():
        return
    answer = st.container()
    name = pl.coalesce(pl.format("{}, {} outer folds", "estimator", "outer_folds"), "estimator")
    rows = narrow(rows, "resampling", "optimizer").with_columns(estimator=name)
    best = rows.sort("relative_error").row(0, named=True)
    with answer:
        basis = f"On {count(best['datasets'], 'dataset')} ({count(best['repetitions'], 'run')})"
        missed = f"it missed the test loss by {best['relative_error']:.1%} of the constant predictor's loss on average"
        prose(f"{basis}, the estimator {best['estimator']} came closest: {missed}.", "answer")
    show_figures(estimator_figures(rows))
    shares = {
        "relative_bias": "Bias",
        "relative_error": "Mean absolute error",
        "interval_coverage": "Coverage",
        "added_time": "Added time",
    }
    percents = (pl.format("{}%", (100 * pl.col(column)).round(1)).alias(title) for column, title in shares.items())
    show_table(rows.select("estimator", pl.col("repetitions").alias("Runs"), *percents), "estimator_errors")

"""A study's progress and failures."""

import polars as pl
import streamlit as st

from overtune_app.study_view import StudyView
from overtune_app.widgets import note, prose, show_table

# A run that several experiments share counts once.
FAILURES = """
    SELECT count(*) AS trials, status, mode(error) AS error,
           string_agg(DISTINCT dataset, ', ' ORDER BY dataset) AS datasets, learner
    FROM trials t JOIN (SELECT DISTINCT run_id, dataset FROM runs WHERE study = $study) USING (run_id)
    WHERE t.error IS NOT NULL
    GROUP BY status, error_type, learner
    ORDER BY 1 DESC, 3
"""


def show(view: StudyView) -> None:
    coverage = view.table("coverage").sort(pl.col("done_runs") == pl.col("planned_runs"), maintain_order=True)
    planned, done, failed, missing = map(view.totals.__getitem__, ("planned", "done", "failed", "missing"))
    figures = {
        "Runs done": f"{done:,} of {planned:,}",
        "Failed": f"{failed:,}",
        "Missing": f"{missing:,}",
        "Core-hours": f"{view.totals['core_hours']:,.2f}",
    }
    for (label, value), slot in zip(figures.items(), st.columns(4), strict=True):
        slot.metric(label, value)
    st.progress((done + failed) / planned)
    note("As of the last build. While a study runs, the command overtune build refreshes these figures.")
    if coverage["mixed_versions"].any():
        prose("Some groups mix runs from different library versions. The runs table has each run's versions.")

    st.subheader("Runs")
    shown = coverage.drop("missing_repetitions", "mixed_versions", *["problem"] * (coverage["problem"].count() == 0))
    show_table(shown, "coverage", coverage)

    st.subheader("Failed trials")
    failures = view.warehouse.query(FAILURES, study=view.name)
    if failures.is_empty():
        prose("No trial has failed.")
        return
    note("A failed trial uses up its iteration and never wins. Status ok marks a failure on the test rows alone.")
    show_table(failures, "failures")

"""A study's progress and failures."""

import polars as pl
import streamlit as st

from overtune_app.run_states import COUNTS, run_states
from overtune_app.study_view import StudyView
from overtune_app.widgets import note, prose, show_table
from overtune_warehouse.output.wording import count

# A run that several experiments share counts once.
FAILED_TRIALS = """
    SELECT count(*) AS "Trials", learner AS "Learner", status AS "Status", mode(error) AS "Commonest error",
           string_agg(DISTINCT dataset, ', ' ORDER BY dataset) AS "Datasets"
    FROM trials t JOIN (SELECT DISTINCT run_id, dataset FROM runs WHERE study = $study) USING (run_id)
    WHERE t.error IS NOT NULL
    GROUP BY status, error_type, learner
    ORDER BY 1 DESC, 4
"""
GROUP = ("experiment", "dataset", "resampling", "optimizer")
# Each state that has a cause, with what happened and what helps.
TROUBLES = {
    "crashed": ("{runs} crashed ({where}):", "overtune run tries a crashed run again."),
    "failed": (
        "Every trial failed in {runs} ({where}), most often with:",
        "Once the cause is fixed, overtune run with --retry-failed repeats the failed runs.",
    ),
    "damaged": ("The trace of {runs} is damaged ({where}):", "overtune run redoes a damaged run."),
}
MAX_CAUSES, MAX_GROUPS_NAMED = 5, 3


def show(view: StudyView) -> None:
    planned = run_states(view)
    runs = planned.unique("run_id", keep="first", maintain_order=True)
    totals = runs.select(**COUNTS).row(0, named=True)
    prose(_answer(totals))
    figures = {
        "Runs done": f"{totals['Done']:,} of {totals['Runs']:,}",
        "Failed": f"{totals['Failed']:,}",
        "Missing": f"{totals['Missing']:,}",
        "Core-hours": f"{view.totals['core_hours']:,.2f}",
    }
    for (label, value), slot in zip(figures.items(), st.columns(4), strict=True):
        slot.metric(label, value)
    st.progress((totals["Done"] + totals["Failed"]) / totals["Runs"])
    if view.table("coverage")["mixed_versions"].any():
        prose("Some groups mix runs from different library versions. The runs table has each run's versions.")
    _show_causes(runs.filter(pl.col("state").is_in(list(TROUBLES))))

    st.subheader("Runs")
    groups = planned.group_by(GROUP, maintain_order=True).agg(**COUNTS)
    groups = groups.sort(pl.col("Failed") == 0, pl.col("Missing") == 0, maintain_order=True)
    show_table(groups.rename({column: column.capitalize() for column in GROUP}), "coverage")

    st.subheader("Failed trials")
    if (failures := view.warehouse.query(FAILED_TRIALS, study=view.name)).is_empty():
        prose("No trial has failed.")
        return
    prose(f"The commonest error is: {failures['Commonest error'][0]}")
    note("A failed trial uses up its iteration and never wins. Status ok marks a failure on the test rows alone.")
    show_table(failures, "failures")


def _answer(totals: dict[str, int]) -> str:
    planned, done, failed, missing = (totals[key] for key in ("Runs", "Done", "Failed", "Missing"))
    if done == planned:
        return "The study's only run is done." if planned == 1 else f"All {planned:,} runs are done."
    parts = [f"{done:,} of {count(planned, 'run')} {'is' if 1 in (done, planned) else 'are'} done"]
    parts += [f"{failed:,} failed"] if failed else []
    parts += [f"{missing:,} {'is' if missing == 1 else 'are'} missing"] if missing else []
    return f"{', '.join(parts[:-1])} and {parts[-1]}."


def _show_causes(troubled: pl.DataFrame) -> None:
    if troubled.is_empty():
        return
    st.subheader("What went wrong")
    group = pl.concat_str("dataset", "optimizer", "resampling", separator=", ").unique(maintain_order=True)
    causes = troubled.group_by("state", "cause", maintain_order=True).agg(pl.len(), group)
    for state, cause, runs, groups in causes.sort("len", descending=True, maintain_order=True).head(MAX_CAUSES).rows():
        others = len(groups) - MAX_GROUPS_NAMED
        where = "; ".join(groups[:MAX_GROUPS_NAMED]) + (f"; and {count(others, 'other group')}" if others > 0 else "")
        prose(TROUBLES[state][0].format(runs=count(runs, "run"), where=where))
        st.code(cause or "No cause was recorded.", None, wrap_lines=True)
    if len(causes) > MAX_CAUSES:
        prose(f"These are the commonest of {len(causes):,} causes. The table lists every run.")
        listed = troubled.select("cause", "state", *GROUP, "repetition")
        show_table(listed.rename(str.capitalize), "causes")
    note(" ".join(advice for state, (_, advice) in TROUBLES.items() if state in troubled["state"]))

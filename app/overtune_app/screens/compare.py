"""Any two arms of a study, against each other."""

import polars as pl
import streamlit as st

from overtune_app.figures.comparisons import by_dataset
from overtune_app.study_view import StudyView
from overtune_app.widgets import choose, note, prose, show_figures, show_finding, show_table
from overtune_warehouse.output.finding_tables import contrast_table
from overtune_warehouse.output.findings import MOE, REFIT, TEST_LOSS, compare
from overtune_warehouse.output.sentences import MEASURES
from overtune_warehouse.statistics.contrasts import contrasts, effects

CHOICES = "FROM internal.choices WHERE study = $study AND arm IN ($arm, $baseline)"
STEPS = f"FROM internal.steps SEMI JOIN ({CHOICES}) USING (run_id)"
COSTS = {"whole": "Whole runs", "equal": "Equal numbers of fits"}


def show(view: StudyView) -> None:
    if len(labels := view.arms["arm"].to_list()) < 2:
        prose("This study has only one arm with a result, so there is nothing to compare it with.")
        return
    answer, (left, middle, right) = st.container(), st.columns(3)
    with left:
        arm = choose("Arm", "arm", labels, labels[1])
    with middle:
        baseline = choose("Against", "against", labels)
    names = {"study": view.name, "arm": arm, "baseline": baseline}
    pair = pl.DataFrame([names | {"factor": "several", "family_key": "", "to_baseline": False}])
    rows = contrasts(pair, *(view.warehouse.query(query, **names) for query in (CHOICES, STEPS)))
    if arm == baseline or rows.is_empty():
        with answer:
            prose(
                "Choose two different arms."
                if arm == baseline
                else "These two arms have no results on the same splits under one metric."
            )
        return
    with right:
        rows = rows.filter(
            cut=bool(rows["cut"].any()) and choose("Cost", "cost", list(COSTS), title=COSTS.__getitem__) == "equal"
        )
    offered = (MOE, "overtuning_diff", "refit_overtuning_diff", REFIT, TEST_LOSS)
    measures = [name for name in offered if not rows[name].null_count()]
    with answer:
        if finding := compare(view, "pair", "", effects(rows), measures, rows):
            show_finding(finding)
        prose("This pair is judged alone. Other pages correct for many pairs, and so may not call it clear.")
    note("Each difference is the arm's value minus the other's, paired by repetition.")
    if not rows["same_test_rows"].all():
        note("These arms are tested on different rows, which widens the intervals.")
    show_figures([one for name in measures for one in by_dataset(view, rows, name, f"Change in {MEASURES[name]}")])
    show_table(contrast_table(rows, measures).drop("Arm", "Against"), "contrasts")

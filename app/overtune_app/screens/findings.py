"""The first page: the study's questions and their answers."""

import streamlit as st

from overtune_app.audited import QUESTION, audited_searches
from overtune_app.figures.comparisons import figures_of
from overtune_app.study_view import StudyView
from overtune_app.widgets import note, prose, show_details, show_figures, show_verdict
from overtune_warehouse.output.findings import TERMS, findings, progress_sentence


def show(view: StudyView) -> None:
    if searches := audited_searches(view):
        for search in searches:
            st.subheader(QUESTION)
            show_verdict(search)
        return
    for position, finding in enumerate(findings(view)):
        st.subheader(finding.question)
        prose(" ".join(finding.answer), "answer")
        if not position:
            note(progress_sentence(view))
        # Charts are drawn only when they are asked for, since a large study has dozens.
        folded = st.expander("Charts and figures", not position, key=f"open-{finding.key}", on_change="rerun")
        if folded.open:
            with folded:
                show_figures(figures_of(view, finding))
                show_details(finding)
    note(TERMS)

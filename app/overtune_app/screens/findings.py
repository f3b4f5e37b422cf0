"""The first page: the study's questions and their answers."""

import streamlit as st

from overtune_app.audited import QUESTION, audited_searches
from overtune_app.study_view import StudyView
from overtune_app.widgets import note, show_finding, show_verdict
from overtune_warehouse.output.findings import TERMS, findings, progress_sentence


def show(view: StudyView) -> None:
    if searches := audited_searches(view):
        for search in searches:
            st.subheader(QUESTION)
            show_verdict(search)
        return
    for position, finding in enumerate(findings(view)):
        st.subheader(finding.question)
        show_finding(view, finding)
        if not position:
            note(f"{progress_sentence(view)} {TERMS}")

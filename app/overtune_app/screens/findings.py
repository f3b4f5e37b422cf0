"""The first page: the study's questions and their answers."""

import streamlit as st

from overtune_app.study_view import StudyView
from overtune_app.widgets import note, show_finding
from overtune_warehouse.output.findings import TERMS, findings, progress_sentence


def show(view: StudyView) -> None:
    for position, finding in enumerate(findings(view)):
        st.subheader(finding.question)
        show_finding(view, finding)
        if not position:
            note(f"{progress_sentence(view)} {TERMS}")

"""The first page: the study's questions and their answers."""

import streamlit as st

from overtune_app.findings import TERMS, findings, progress_sentence
from overtune_app.study_view import StudyView
from overtune_app.widgets import note, prose, show_figures


def show(view: StudyView) -> None:
    prose(TERMS)
    note(progress_sentence(view))
    for finding in findings(view):
        st.subheader(finding.question)
        prose(" ".join(finding.sentences))
        show_figures(finding.figures)

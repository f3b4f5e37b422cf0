"""How often searches overtune, by how much, and what changes that."""

import streamlit as st

from overtune_app.figures.comparisons import figures_of
from overtune_app.study_view import StudyView
from overtune_app.widgets import choose, note, prose, show_figures, show_finding, show_table
from overtune_warehouse.output import findings
from overtune_warehouse.output.finding_tables import contrast_table, overtuning_table
from overtune_warehouse.output.sentences import OVERTUNING_TERMS

PROTOCOLS = {"refit": "After a refit on all pooled rows", "search": "The search's own models"}


def show(view: StudyView) -> None:
    answer, protocols = st.container(), findings.protocols(view)
    with st.columns(3)[0]:
        protocol = (
            choose("Test protocol", "protocol", protocols, title=PROTOCOLS.__getitem__)
            if protocols[1:]
            else min(protocols, default="search")
        )
    if not (finding := findings.overtuning(view, protocol)):
        prose("Overtuning needs a test score for every incumbent, and no run of this study has that.")
        return
    with answer:
        prose(" ".join(finding.answer), "answer")
    show_figures(figures_of(view, finding))
    show_table(overtuning_table(finding.pooled), "overtuning")
    note(OVERTUNING_TERMS)
    for change in findings.overtuning_changes(view, protocol):
        st.subheader(change.question)
        show_finding(change)
        show_figures(figures_of(view, change))
        with st.expander("On each dataset"):
            show_table(contrast_table(change.by_dataset, change.measures), change.key.replace(" ", "_"))

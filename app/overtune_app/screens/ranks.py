"""All datasets."""

import streamlit as st

from overtune_app.figures import overview
from overtune_app.findings import HEADLINE
from overtune_app.study_view import StudyView
from overtune_app.tables import results_table
from overtune_app.widgets import choose, note, show_figures, show_table

ALL = "Each dataset's first experiment"


def show(view: StudyView) -> None:
    members = view.table("contests")
    pairs = view.summary.select("experiment", "resampling").unique(maintain_order=True).to_dicts()
    contests = {ALL: HEADLINE} | {f"{pair['experiment']}, {pair['resampling']}": pair for pair in pairs}
    with st.columns(3)[0]:
        contest = contests[choose("Compare", "compare", list(contests))]
    groups = view.summary.join(members.filter(**contest), on="group_id", how="semi").sort("position")
    show_table(results_table(groups), "summary", groups)

    st.subheader("Ranks")
    ranks = view.table("ranks").filter(**contest)
    if ranks.is_empty():
        note("Ranks need a dataset on which two or more optimizers, and all of them, have a result.")
    else:
        scopes = sorted(set(ranks["scope"]))
        show_figures([overview.ranks(view, ranks, scope) for scope in (scopes if len(scopes) > 2 else ["all"])])
        note(
            "Friedman's test of the final ranks. "
            "Two optimizers differ if their mean ranks are a critical difference apart."
        )
        show_table(view.table("friedman").filter(**contest).drop(contest), "friedman")

    st.subheader("The datasets")
    show_figures(overview.dataset_sizes(view.table("datasets").drop_nulls("n_rows")))
    if len(correlations := view.table("dataset_correlations").filter(**contest).drop_nulls("correlation")):
        note(
            "Does overfitting go with the number of classes, or with the attainable score? "
            "Classification datasets only."
        )
        show_table(correlations.drop(contest), "dataset_correlations")

"""All datasets."""

import polars as pl
import streamlit as st

from overtune_app.figures import overview
from overtune_app.study_view import StudyView
from overtune_app.tables import heading, results_table
from overtune_app.widgets import narrow, note, prose, show_figures, show_table
from overtune_warehouse.output.sentences import rank_sentences


def show(view: StudyView) -> None:
    answer = st.container()
    groups = narrow(view.summary, "experiment", "resampling")
    contest = {key: groups[key][0] for key in ("experiment", "resampling")}
    ranks = view.warehouse.query(
        "FROM ranks WHERE (study, experiment, resampling) = ($study, $experiment, $resampling)",
        study=view.name,
        **contest,
    )
    tests = view.table("friedman").filter(**contest)
    with answer:
        too_few = "A test of the ranks takes two optimizers with different results on at least two datasets."
        prose(" ".join(rank_sentences(ranks, tests, name_experiment=True)) or too_few, "answer")
    show_table(results_table(groups), "summary")

    if len(ranks):
        st.subheader("Ranks")
        scopes = sorted(set(ranks["scope"]))
        show_figures([overview.ranks(view, ranks, scope) for scope in (scopes if len(scopes) > 2 else ["all"])])
        note(
            "This is Friedman's test of the final ranks. Two optimizers differ if they are a critical difference apart."
        )
        show_table(tests.drop(contest), "friedman")

    st.subheader("The datasets")
    show_figures(overview.dataset_sizes(view.table("datasets").drop_nulls("n_rows")))
    if len(correlations := view.table("dataset_correlations").filter(**contest).drop_nulls("correlation")):
        note(
            "Does overfitting go with the number of classes, or with the attainable score? "
            "Classification datasets only."
        )
        show_table(
            correlations.drop(contest).with_columns(pl.col("factor", "measure").map_elements(heading, pl.String)),
            "dataset_correlations",
        )

"""All datasets."""

import polars as pl
import streamlit as st

from overtune_app.figures import overview, ranks
from overtune_app.study_view import StudyView
from overtune_app.tables import heading, results_table
from overtune_app.widgets import choose, narrow, note, prose, show_figures, show_table
from overtune_warehouse.output.rankings import arm_rankings, optimizer_rankings


def show(view: StudyView) -> None:
    answer = st.container()
    groups = narrow(view.summary, "experiment", "resampling")
    contest = {key: groups[key][0] for key in ("experiment", "resampling")}
    curves, rankings = ranks.rank_curves(view, **contest), [*optimizer_rankings(view, **contest), *arm_rankings(view)]
    with answer:
        too_few = "A test of the ranks takes two arms with different results on at least two datasets."
        prose(" ".join(ranking.sentence for ranking in rankings) or too_few, "answer")
    show_table(results_table(groups), "summary")

    if rankings or len(curves):
        st.subheader("Ranks")
        show_figures([ranks.critical_difference(ranking) for ranking in rankings])
    if len(curves):
        scopes = sorted(set(curves["scope"]))
        with st.columns(3)[0]:
            scope = choose("Tasks", "scope", scopes) if len(scopes) > 2 else "all"
        show_figures(ranks.over_the_search(view, curves, scope))
        note(
            "This is Friedman's test of the final ranks. Two optimizers differ if they are a critical difference apart."
        )
        show_table(view.table("friedman").filter(**contest).drop(contest), "friedman")

    if len(datasets := view.table("datasets").drop_nulls("n_rows")):
        st.subheader("The datasets")
        show_figures(overview.dataset_sizes(datasets))
    if len(correlations := view.table("dataset_correlations").filter(**contest).drop_nulls("correlation")):
        note(
            "Does overfitting go with the number of classes, or with the attainable score? "
            "Classification datasets only."
        )
        show_table(
            correlations.drop(contest).with_columns(pl.col("factor", "measure").map_elements(heading, pl.String)),
            "dataset_correlations",
        )

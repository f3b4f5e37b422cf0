"""The optimizers side by side: over datasets, over cost, and on several objectives."""

import polars as pl
import streamlit as st

from overtune_app.figures import optimizers, remedies
from overtune_app.study_view import StudyView
from overtune_app.widgets import choose, narrow, note, show_figures, show_table

EVERY_FAMILY = "All families"
MEASURES = ("^relative_(moe|moe_diff|test_diff)$", "fits", "seconds_per_proposal")


def show(view: StudyView) -> None:
    groups = narrow(view.summary, "experiment", "resampling")
    block = {key: groups[key][0] for key in ("experiment", "resampling")}
    ranking = view.table("optimizer_ranking").filter(**block).sort("relative_moe")
    st.subheader("Which overfit most?")
    if len(paired := ranking.drop_nulls("relative_moe_diff").with_columns(remedy="optimizer")):
        show_figures(
            [
                remedies.differences(paired, column, title, "Optimizer minus random search", caption)
                for column, title, caption in (
                    ("relative_moe_diff", "Selected MOE", "What it overfits beyond chance"),
                    ("relative_test_diff", "Test loss", "Of the final incumbent"),
                )
            ]
        )
    else:
        note("With random in the experiment, a chart sets each optimizer against it.")
    show_table(ranking.select("optimizer", "family", "repetitions", *MEASURES), "optimizer_ranking", ranking)

    st.subheader("Over cost")
    groups = narrow(groups, "dataset").join(view.groups.select("group_id", "family"), on="group_id").sort("position")
    if len(families := groups["family"].drop_nulls().unique(maintain_order=True).to_list()) > 1:
        with st.columns(3)[0]:
            family = choose("Family", "family", [EVERY_FAMILY, *families], families[1] if len(groups) > 6 else None)
        shown = groups.filter(
            (pl.col("family") == family) | (pl.col("optimizer") == "random") | (family == EVERY_FAMILY)
        )
    else:
        shown = groups
    show_figures(optimizers.over_cost(view, view.of_groups("cost_curves", shown)))

    st.subheader("Several objectives")
    runs = view.of_groups("runs", groups).join(view.table("hypervolumes"), on="run_id").sort("optimizer", "repetition")
    if runs.is_empty():
        note("No results for this. It takes an optimizer with objectives.")
        return
    run = narrow(runs, "optimizer", "repetition").row(0, named=True)
    points = view.warehouse.query("FROM pareto_fronts WHERE run_id = $run", run=run["run_id"])
    show_figures(optimizers.fronts(view, points, run["optimizer"], run["metric"], run["objectives"]))
    note("Means over repetitions. The lost hypervolume is what the validation front promised and did not keep.")
    means = runs.group_by("optimizer", maintain_order=True).agg(pl.col("front_size", "^.*hypervolume$").mean())
    show_table(means, "hypervolumes", runs.select("optimizer", "repetition", "front_size", "^.*hypervolume$"))

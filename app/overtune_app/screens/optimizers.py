"""The optimizers side by side: over datasets, over cost, and on several objectives."""

import polars as pl
import streamlit as st

from overtune_app.figures import comparisons, curves, optimizers
from overtune_app.study_view import StudyView
from overtune_app.widgets import narrow, note, prose, show_figures, show_table, some_arms
from overtune_warehouse.output import findings, sentences
from overtune_warehouse.output.finding_tables import effect_table
from overtune_warehouse.output.findings import MOE, TEST_LOSS
from overtune_warehouse.output.wording import in_unit

MEASURES = [MOE, TEST_LOSS]


def show(view: StudyView) -> None:
    answer = st.container()
    groups = narrow(view.summary, "experiment", "resampling")
    block = {key: groups[key][0] for key in ("experiment", "resampling")}
    effects = findings.against_control(view).filter(pl.col("arm").is_in(groups["arm"].to_list()), "overall", cut=False)
    effects = effects.sort(pl.col(MOE) / pl.col("constant_loss"), descending=True)
    with answer:
        prose(
            _answer(view, effects) if len(effects) else "It takes two optimizers on the same splits to compare them.",
            "answer",
        )
    families = view.table("internal.family_effects").filter(**block).with_columns(arm="family")
    if len(families := families.sort(pl.col(MOE) / pl.col("constant_loss"), descending=True)) > 1:
        st.subheader("By family")
        prose(" ".join(sentences.verdicts(families, MEASURES)))
        show_figures([comparisons.by_arm(view, families, name) for name in MEASURES])
    if len(effects):
        st.subheader("By optimizer")
        show_figures([comparisons.by_arm(view, effects, name) for name in MEASURES])
        costs = view.table("optimizer_ranking").filter(**block)
        costs = costs.select(
            pl.col("arm").alias("Arm"),
            "family",
            (1000 * pl.col("seconds_per_proposal")).round(1).alias("Milliseconds per proposal"),
        )
        show_table(
            effect_table(effects, MEASURES).join(costs, on="Arm", how="left", maintain_order="left"),
            "optimizer_ranking",
        )

    st.subheader("Over cost")
    groups = narrow(groups, "dataset")
    show_figures(optimizers.over_cost(view, curves.of_arms(view, "cost_curves", some_arms(groups))))

    runs = view.of_groups("runs", groups).join(view.table("hypervolumes"), on="run_id").sort("optimizer", "repetition")
    if len(runs):
        st.subheader("Several objectives")
        run = narrow(runs, "optimizer", "repetition").row(0, named=True)
        points = view.warehouse.query("FROM pareto_fronts WHERE run_id = $run", run=run["run_id"])
        show_figures(optimizers.fronts(points, run["metric"], run["objectives"]))
        note(
            "These are means over repetitions. The lost hypervolume is what the validation front promised "
            "and did not keep."
        )
        show_table(
            runs.group_by("optimizer", maintain_order=True).agg(pl.col("front_size", "^.*hypervolume$").mean()),
            "hypervolumes",
        )


def _answer(view: StudyView, effects: pl.DataFrame) -> str:
    worst = effects.head(1).to_dicts()
    most = (
        f"{sentences.opening(worst, 'pairs', 'pair', view.reference)}, the MOE is highest with "
        f"{worst[0]['arm']}, where it changes by"
    )
    return f"{most} {in_unit(worst[0], MOE, '+')}. {' '.join(sentences.verdicts(effects, MEASURES))}"

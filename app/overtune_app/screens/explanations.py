"""Which parameters matter, what tuning them gains, and how."""

import polars as pl
import streamlit as st

from overtune_app.figures import explanations
from overtune_app.study_view import StudyView
from overtune_app.widgets import choose, narrow, note, prose, show_figures, show_table
from overtune_runner.storage.analyses import KEYS
from overtune_warehouse.output.wording import count

ALL = "All datasets"
WHERE_ACTIVE = "Each effect is taken where its parameter is active."


def show(view: StudyView) -> None:
    if (importance := view.table("importance")).is_empty():
        prose("The command overtune analyze adds the explanations. A dataset needs 50 trials for them.")
        if len(others := view.warehouse.query("SELECT DISTINCT study FROM importance ORDER BY 1")["study"]):
            note(f"These studies have them: {', '.join(others)}.")
        return
    answer = st.container()
    importance = narrow(importance.sort("experiment", "resampling", "dataset"), "experiment", "resampling")
    block = {key: importance[key][0] for key in ("experiment", "resampling")}
    datasets = importance["dataset"].unique(maintain_order=True).to_list()
    with st.columns(3)[0]:
        dataset = choose("Dataset", "explained", [*datasets, ALL] if len(datasets) > 1 else datasets)
    overall = dataset == ALL and dataset not in datasets
    rows = view.table("overall_importance").filter(**block) if overall else importance.filter(dataset=dataset)

    st.subheader("Importance")
    with answer:
        prose(_answer(rows, "all datasets" if overall else dataset), "answer")
    show_figures(
        [
            explanations.importance(rows, ["val_loss", "test_loss"], "For the loss", WHERE_ACTIVE),
            explanations.importance(rows, ["moe"], "For the gap between test and validation", WHERE_ACTIVE),
        ]
    )
    shown = rows.select(
        "parameter",
        pl.col("target").replace(explanations.TARGETS),
        "trials",
        "importance",
        "importance_se",
        "variance_share",
    )
    show_table(shown.sort("importance", descending=True), "importance")
    if overall:
        st.subheader("The best defaults")
        note("Among 100 candidates for each learner. Losses are shares of the constant predictor's.")
        defaults = view.table("best_defaults").filter(**block).sort("task", "relative_loss")
        show_table(defaults.drop(block), "best_defaults")
    else:
        _tunability(view.table("tunability").filter(**block, dataset=dataset))
        ranked = rows.filter(target="val_loss").sort("importance", descending=True)["parameter"]
        _dependence(view.table("partial_dependence").filter(**block, dataset=dataset), ranked.to_list())


def _answer(rows: pl.DataFrame, where: str) -> str:
    test, moe = (rows.filter(target=target).sort("importance").row(-1, named=True) for target in ("test_loss", "moe"))
    return (
        f"On {where}, {test['parameter']} has the largest estimated effect on the test loss, with "
        f"{test['importance']:.0%} "
        f"of all main effects, from {count(test['trials'], 'trial')}. For the gap between test and validation it is "
        f"{moe['parameter']}, with {moe['importance']:.0%}, from {count(moe['trials'], 'trial')}."
    )


def _tunability(rows: pl.DataFrame) -> None:
    if rows.is_empty():
        return
    st.subheader("Tunability")
    whole, single = (rows.filter(pl.col("parameter").is_null() == wanted) for wanted in (True, False))
    parts = ((whole, "learner", "By learner"), (single, "parameter", "By parameter, with the others at their defaults"))
    show_figures([explanations.tunability(*part) for part in parts if len(part[0])])
    show_table(rows.drop(KEYS).sort("gain", descending=True), "tunability")


def _dependence(rows: pl.DataFrame, ranked: list[str]) -> None:
    if rows.is_empty():
        return
    st.subheader("Partial dependence")
    with st.columns(3)[0]:
        rows = rows.filter(
            parameter=choose("Parameter", "parameter", [name for name in ranked if name in rows["parameter"]])
        )
    edges = pl.concat(
        [rows[name] + sign * rows[f"{name}_sd"] for name in ("val_loss", "test_loss") for sign in (-1, 1)]
    )
    domain = edges.drop_nulls().sort()[[0, -1]].to_list()
    regions = rows.group_by("region", maintain_order=True)
    show_figures([explanations.dependence(own, str(region), domain) for (region,), own in regions])

"""Ranks over datasets: in the course of the searches, and at their end."""

from textwrap import wrap
from typing import Any

import altair as alt
import polars as pl

from overtune_app.figures import marks
from overtune_app.figures.marks import Figure
from overtune_app.study_view import StudyView
from overtune_warehouse.output.rankings import Ranking
from overtune_warehouse.output.wording import count

MIN_FOR_BANDS = 5
# The pixels for each bar at the top of a critical-difference diagram, and for each line of a label.
BAR_STEP, LINE_HEIGHT = 9, 12
# A bar reaches this share of the axis beyond its ends, so that it also shows between equal ranks.
OVERHANG = 0.008


def rank_curves(view: StudyView, experiment: str, resampling: str) -> pl.DataFrame:
    """Return a contest's ranks over cost if its budget is in fits, and otherwise over the iterations."""
    query = "FROM {} WHERE (study, experiment, resampling) = ($study, $experiment, $resampling)"
    names = {"study": view.name, "experiment": experiment, "resampling": resampling}
    by_cost = view.warehouse.query(query.format("cost_ranks"), **names)
    return by_cost if len(by_cost) else view.warehouse.query(query.format("ranks"), **names)


def over_the_search(view: StudyView, curves: pl.DataFrame, scope: str, where: str = "") -> list[Figure]:
    step, axis = ("cost", marks.by_cost()) if "cost" in curves else ("iteration", marks.by_iteration())
    rows = curves.filter(scope=scope).sort(step)
    n_datasets = rows["datasets"][-1]
    # Over a few datasets, the bands would cover the whole chart.
    error = pl.when(n_datasets >= MIN_FOR_BANDS).then("mean_rank_se")
    data = rows.with_columns(
        value="mean_rank", low=pl.col("mean_rank") - error, high=pl.col("mean_rank") + error, arm="optimizer"
    )
    optimizers = view.groups["optimizer"].unique(maintain_order=True)
    scale: dict[str, Any] = {"domain": [0.9, (n := data["arm"].n_unique()) + 0.1], "reverse": True, "nice": False}
    spread = "Bands are one standard error." if n_datasets >= MIN_FOR_BANDS else "That is too few to trust the order."
    caption = f"1 is the best of {n} optimizers, and the mean is over {count(n_datasets, 'dataset')}. {spread}"
    title = f"Ranks by {step}{f', {scope}' * (scope != 'all')}{where}"
    return [
        Figure(title + part, marks.lines(view, own, step, axis, "Mean rank on test", **scale), caption)
        for part, own in marks.in_panels(data, optimizers)
    ]


def critical_difference(ranking: Ranking) -> Figure:
    """Return Demšar's diagram, with all labels on one side so that long ones fit."""
    labels = ["\n".join(wrap(f"{label} ({rank:.2f})", marks.LABEL_WIDTH)) for label, rank in ranking.ranks]
    lines = max(label.count("\n") + 1 for label in labels)
    step, cliques, worst = LINE_HEIGHT * lines + 8, ranking.cliques, len(labels)
    top = BAR_STEP * (len(cliques) + 1) + step // 2
    arms = pl.DataFrame({"label": labels, "rank": [rank for _, rank in ranking.ranks], "start": 1.0, "axis": 0})
    arms = arms.with_columns(y=top + step * pl.int_range(worst))
    arms = arms.with_columns(text_y=pl.col("y") - LINE_HEIGHT * pl.col("label").str.count_matches("\n") / 2)
    bars = pl.DataFrame(
        [
            (low - OVERHANG * worst, high + OVERHANG * worst, BAR_STEP * place)
            for place, (low, high) in enumerate(cliques, 1)
        ],
        {"rank": float, "end": float, "y": int},
        orient="row",
    )
    bottom = top + step * worst
    ruler = pl.DataFrame({"rank": 1.0, "end": 1 + ranking.critical_difference, "y": bottom + 14})
    ruler = ruler.with_columns(label=pl.lit(f"Critical difference: {ranking.critical_difference:.2f}"))
    axis = alt.Axis(
        orient="top", title="Mean rank", values=list(range(1, worst + 1)), format="d", grid=False, domain=True
    )
    x = alt.X("rank:Q", scale=alt.Scale(domain=[1, max(worst, 1 + ranking.critical_difference)], nice=False), axis=axis)

    def at(data: pl.DataFrame, y: str = "y") -> marks.Chart:
        scale = alt.Scale(domain=[0, bottom + 20], reverse=True, nice=False)
        return alt.Chart(data).encode(x, alt.Y(f"{y}:Q", scale=scale, axis=None))

    text: dict[str, Any] = {"fontSize": 11, "color": marks.TEXT, "lineBreak": "\n", "lineHeight": LINE_HEIGHT}
    chart = alt.layer(
        at(arms).mark_rule(color=marks.NEUTRAL).encode(x2="start:Q"),
        at(arms).mark_rule(color=marks.NEUTRAL).encode(y2="axis:Q"),
        at(arms.with_columns(rank="start"), "text_y").mark_text(align="right", dx=-6, **text).encode(text="label:N"),
        at(bars).mark_rule(color=marks.PLAIN, strokeWidth=4, strokeCap="round").encode(x2="end:Q"),
        at(ruler).mark_rule(color=marks.NEUTRAL, strokeWidth=2).encode(x2="end:Q"),
        at(ruler).mark_text(align="left", dy=-9, **text).encode(text="label:N"),
        height=bottom + 80,
    )
    caption = (
        f"Mean ranks of the final test score{' after a refit' * ranking.is_refitted} over "
        f"{count(ranking.datasets, 'dataset')}, where 1 is best. A bar joins those that do not clearly differ, by "
        f"Nemenyi's test at 5% after Friedman's (p = {ranking.friedman_p:.3g})."
    )
    return Figure(f"Critical difference{f' ({ranking.title})' * bool(ranking.title)}", chart, caption)

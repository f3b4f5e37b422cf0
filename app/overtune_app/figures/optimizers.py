"""Optimizers over cost, and their Pareto fronts."""

import altair as alt
import polars as pl

from overtune_app.figures import marks
from overtune_app.figures.marks import Figure
from overtune_app.study_view import StudyView
from overtune_runner.core.metrics import STORED_METRICS
from overtune_warehouse.output.wording import higher_is_better

FEW_ENOUGH_FOR_BANDS = 4


def over_cost(view: StudyView, curves: pl.DataFrame) -> list[Figure]:
    metric, curves = curves["metric"][0], curves.sort("cost")
    banded = curves["arm"].n_unique() <= FEW_ENOUGH_FOR_BANDS
    x = marks.by_cost()
    # The first trials are far worse, and would flatten the rest.
    curves = curves.filter(pl.col("cost") >= pl.col("cost").max() / 10)
    test = marks.as_scores(marks.without_interval(curves, "median_test_loss"), metric, "value")
    moe = marks.estimate(curves, "selected_moe") if banded else marks.without_interval(curves, "selected_moe")
    better = "Higher" if higher_is_better(metric) else "Lower"
    return [
        Figure(
            "The incumbent's test score",
            marks.lines(view, test, "cost", x, marks.axis_title("Test", metric)),
            f"The median over repetitions, from a tenth of the budget. {better} is better.",
        ),
        Figure(
            "Selected MOE",
            marks.lines(view, moe, "cost", x, marks.moe_title("Selected", metric)),
            marks.note_intervals(moe, "Bands") if banded else "The mean over repetitions.",
        ),
    ]


def fronts(points: pl.DataFrame, metric: str, objectives: list[str]) -> list[Figure]:
    """The trials on one run's validation front, as they score on validation and on test."""
    colours = alt.Scale(domain=["validation", "test", "best on test"], range=["#D55E00", "#0072B2", marks.NEUTRAL])
    figures = []
    for place, objective in enumerate(objectives, 1):
        data = pl.concat(
            points.filter(front).select(
                "iteration", loss=pl.col(part).list[0], other=pl.col(part).list[place], rows=pl.lit(name)
            )
            for name, front, part in (
                ("best on test", "on_test_front", "test_point"),
                ("validation", "on_val_front", "val_point"),
                ("test", "on_val_front", "test_point"),
            )
        )
        title = objective.replace("_", " ").capitalize()
        if objective in STORED_METRICS:
            data, title = marks.as_scores(data, objective, "other"), marks.axis_title("Validation or test", objective)
        chart = alt.Chart(marks.as_scores(data, metric, "loss"), height=marks.HEIGHT).encode(
            alt.X("other:Q", title=title, scale=alt.Scale(zero=False, padding=12)),
            alt.Y("loss:Q", title=marks.axis_title("Validation or test", metric), scale=alt.Scale(zero=False)),
        )
        moves = chart.transform_filter(alt.datum.rows != "best on test").mark_line(color=marks.NEUTRAL, strokeWidth=1)
        dots = chart.mark_point(filled=True, size=70, opacity=0.9).encode(
            alt.Color("rows:N", scale=colours, title=None, legend=alt.Legend(orient="top", columns=2)),
            alt.Shape("rows:N", scale=alt.Scale(domain=colours.domain), title=None),
            tooltip=marks.tips("iteration:Q", "loss:Q", "other:Q"),
        )
        caption = "A line joins a trial of the validation front to its own test result."
        figures.append(Figure(f"Pareto front: {objective}", moves.encode(detail="iteration:N") + dots, caption))
    return figures

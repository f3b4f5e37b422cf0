"""A dataset's searches by iteration."""

import altair as alt
import polars as pl

from overtune_app.figures import marks
from overtune_app.figures.marks import Figure
from overtune_app.study_view import StudyView
from overtune_warehouse.output.wording import metric_title

LINES = {
    "val_loss": "incumbent, validation",
    "selected_test_loss": "incumbent, test",
    "best_test_loss": "best test seen",
}
MEDIANS = {
    "val_loss": "median_val_loss",
    "selected_test_loss": "median_test_loss",
    "best_test_loss": "median_best_test_loss",
}
GAP = "The gap from dashed to solid is the selected MOE."
DASHES: list[list[float]] = [[8, 4], [1, 0], [2, 2.5]]
# The first incumbents are far worse than the rest, and would flatten the curves.
SETTLING_SHARE = 0.04


def moe_curves(
    view: StudyView, curves: pl.DataFrame, suffix: str = "", shared: pl.DataFrame | None = None
) -> list[Figure]:
    """`shared` holds the curves of other charts too, when several are to have the same axes."""
    metric, figures = curves["metric"][0], []
    for kind, prepare in (("Average", _average), ("Selected", _selected)):
        (data, caption), (reach, _) = prepare(curves), prepare(curves if shared is None else shared)
        domain = _span(_settled(reach), "value", "low", "high", including=0)
        chart = marks.lines(view, data, marks.by_iteration(), marks.moe_title(kind, metric), domain=domain, clamp=True)
        figures.append(Figure(f"{kind} MOE{suffix}", marks.zero_line("y") + chart, caption))
    return figures


def _average(curves: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    what = "The MOE of the trial proposed at each iteration"
    if curves["task"][0] != "regression":
        return marks.estimate(curves, "avg_moe"), f"{what}. {marks.BANDS}"
    # The trimmed mean drops nothing from fewer than ten values.
    column = "trimmed_moe" if (curves["repetitions"] >= 50).any() else "median_moe"
    summary = "trimmed mean" if column == "trimmed_moe" else "median"
    return marks.without_interval(
        curves, column
    ), f"{what}, as the {summary} over repetitions, since some trials diverge."


def _selected(curves: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    return marks.estimate(curves, "selected_moe"), f"The MOE of the best trial so far. {marks.BANDS}"


def progress(view: StudyView, curves: pl.DataFrame) -> Figure:
    regression = curves["task"][0] == "regression"
    if regression:
        curves = curves.with_columns(**MEDIANS)
    caption = f"{'Medians' if regression else 'Means'} over repetitions. {GAP}"
    return Figure("Progress", progress_lines(view, curves, curves["metric"][0]), caption)


def progress_lines(view: StudyView, curves: pl.DataFrame, metric: str, **mark: str) -> marks.Chart:
    long = (
        marks.as_scores(curves, metric, *LINES)
        .rename(LINES)
        .unpivot(list(LINES.values()), index=["optimizer", "iteration"], variable_name="line")
    )
    scale = alt.Scale(domain=_span(_settled(long), "value"), zero=False, nice=False)
    dashes = alt.Scale(domain=list(LINES.values()), range=DASHES)
    legend = alt.Legend(orient="bottom", symbolStrokeColor=marks.NEUTRAL, symbolSize=400)
    return (
        alt.Chart(long, height=marks.HEIGHT + 40 + view.legend_room(curves))
        .mark_line(clip=True, strokeWidth=1.8, **mark)  # type: ignore[arg-type]
        .encode(
            x=marks.by_iteration(),
            y=alt.Y("value:Q", title=metric_title(metric), scale=scale),
            color=view.colour(curves),
            strokeDash=alt.StrokeDash("line:N", scale=dashes, title=None, legend=legend),
            tooltip=marks.tips("optimizer:N", "line:N", "iteration:Q", "value:Q"),
        )
    )


def _settled(data: pl.DataFrame) -> pl.DataFrame:
    return data.filter(pl.col("iteration") > pl.col("iteration").max() * SETTLING_SHARE)


def _span(data: pl.DataFrame, *columns: str, including: float | None = None) -> list[float]:
    values = [value for column in columns for value in data[column].drop_nulls()] or [0.0]
    values += [] if including is None else [including]
    pad = (max(values) - min(values)) * 0.05 or 0.01
    return [min(values) - pad, max(values) + pad]

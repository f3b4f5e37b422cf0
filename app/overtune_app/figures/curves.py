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
GAP = "The gap from dashed to solid is the selected MOE."
DASHES: list[list[float]] = [[8, 4], [1, 0], [2, 2.5]]
# The first incumbents are far worse than the rest, and would flatten the curves.
SETTLING_SHARE = 0.04
# The average MOE is smoothed over about two in this many of the iterations.
SMOOTHING_PARTS = 20


def of_arms(view: StudyView, table: str, groups: pl.DataFrame) -> pl.DataFrame:
    """Return those groups' rows of a table of curves, each with its arm."""
    return view.of_groups(table, groups).join(view.summary.select("group_id", "arm"), on="group_id")


def moe_curves(view: StudyView, curves: pl.DataFrame) -> list[Figure]:
    curves, metric, figures = curves.sort("iteration"), curves["metric"][0], []
    selected = marks.estimate(curves, "selected_moe")
    best = selected, f"The MOE of the best trial so far. {marks.note_intervals(selected, 'Bands')}"
    for kind, (data, caption) in (("Average", _average(curves)), ("Selected", best)):
        domain = _span(_settled(data), "value", "low", "high", including=0)
        title = marks.moe_title(kind, metric)
        chart = marks.lines(view, data, "iteration", marks.by_iteration(), title, domain=domain, clamp=True)
        figures.append(Figure(f"{kind} MOE", marks.zero_line("y") + chart, caption))
    return figures


def _average(curves: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """Each iteration has other trials, so the curve is smoothed for its trend to show."""
    column, summary = "avg_moe", "mean"
    if curves["task"][0] == "regression":
        # Some trials diverge. The trimmed mean drops nothing from fewer than ten values.
        column, summary = (
            ("trimmed_moe", "trimmed mean") if (curves["repetitions"] >= 50).any() else ("median_moe", "median")
        )
    window = 2 * (len(curves["iteration"].unique()) // SMOOTHING_PARTS) + 1
    smooth = pl.col("value").rolling_mean(window, min_samples=1, center=True).over("arm")
    data = marks.without_interval(curves, column).with_columns(smooth)
    smoothed = f", smoothed over {window} iterations" * (window > 1)
    return data, f"The {summary} over repetitions of each iteration's trial{smoothed}."


def progress(view: StudyView, curves: pl.DataFrame) -> Figure:
    # Only between means is the gap the selected MOE.
    return Figure("Progress", progress_lines(view, curves, curves["metric"][0]), f"Means over repetitions. {GAP}")


def progress_lines(view: StudyView, curves: pl.DataFrame, metric: str, **mark: str) -> marks.Chart:
    long = (
        marks.as_scores(curves, metric, *LINES)
        .rename(LINES)
        .unpivot(list(LINES.values()), index=["arm", "iteration"], variable_name="line")
    )
    scale = alt.Scale(domain=_span(_settled(long), "value"), zero=False, nice=False)
    dashes = alt.Scale(domain=list(LINES.values()), range=DASHES)
    legend = alt.Legend(orient="bottom", symbolStrokeColor=marks.NEUTRAL, symbolSize=400, columns=2, labelLimit=0)
    return (
        alt.Chart(long, height=marks.HEIGHT + 60 + view.legend_room(curves))
        .mark_line(clip=True, strokeWidth=1.8, **mark)  # type: ignore[arg-type]
        .encode(
            x=marks.by_iteration(),
            y=alt.Y("value:Q", title=metric_title(metric), scale=scale),
            color=view.colour(curves),
            strokeDash=alt.StrokeDash("line:N", scale=dashes, title=None, legend=legend),
            tooltip=marks.tips("arm:N", "line:N", "iteration:Q", "value:Q"),
        )
    )


def _settled(data: pl.DataFrame) -> pl.DataFrame:
    return data.filter(pl.col("iteration") > pl.col("iteration").max() * SETTLING_SHARE)


def _span(data: pl.DataFrame, *columns: str, including: float | None = None) -> list[float]:
    values = [value for column in columns for value in data[column].drop_nulls()] or [0.0]
    values += [] if including is None else [including]
    pad = (max(values) - min(values)) * 0.05 or 0.01
    return [min(values) - pad, max(values) + pad]

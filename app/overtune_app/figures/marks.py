"""The few kinds of chart that all figures are made of."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from textwrap import wrap
from typing import Any

import altair as alt
import polars as pl

from overtune_app.study_view import MAX_COLOURS, StudyView
from overtune_warehouse.output.wording import as_score, metric_title

HEIGHT = 340
NEUTRAL = "#8C8C8C"
PLAIN = "#0072B2"
# This grey is legible on white and on black.
TEXT = "#767676"
VERDICTS = alt.Scale(domain=["clearly lower", "clearly higher", "not clear"], range=[PLAIN, "#D55E00", NEUTRAL])
# These many characters fit a label and an axis title, where two charts share 1280 pixels.
LABEL_WIDTH, TITLE_WIDTH = 22, 30
Chart = Any


@dataclass(frozen=True)
class Figure:
    title: str
    chart: Chart
    caption: str = ""


def estimate(data: pl.DataFrame, column: str) -> pl.DataFrame:
    """Names a column and its interval `value`, `low` and `high`, as the charts expect."""
    return data.with_columns(value=column, low=f"{column}_low", high=f"{column}_high")


def without_interval(data: pl.DataFrame, column: str) -> pl.DataFrame:
    return data.with_columns(value=column, low=pl.lit(None, pl.Float64), high=pl.lit(None, pl.Float64))


def as_scores(data: pl.DataFrame, metric: str, *columns: str) -> pl.DataFrame:
    return data.with_columns(as_score(pl.col(name), metric).alias(name) for name in columns)


def axis_title(prefix: str, metric: str) -> str:
    return f"{prefix} {metric_title(metric)}"


def moe_title(kind: str, metric: str) -> str:
    return f"{kind} MOE ({metric_title(metric)})"


def note_intervals(data: pl.DataFrame, kind: str = "Bars") -> str:
    """Return a caption's sentence about the intervals, if the data has any."""
    return f"{kind} are 95% intervals." if data["low"].count() else "One repetition gives no interval."


def tips(*fields: str) -> list[alt.Tooltip]:
    return [alt.Tooltip(field, format=",.4~r") if field.endswith(":Q") else alt.Tooltip(field) for field in fields]


@cache
def zero_line(channel: str) -> Chart:
    return (
        alt.Chart(pl.DataFrame({"zero": [0]})).mark_rule(color=NEUTRAL, strokeWidth=1).encode(**{channel: alt.datum(0)})
    )


def dots_on_bars(base: Chart, title: str, number_format: str | None = None, size: int = 55) -> list[Chart]:
    """Return each row's `value` with its interval, along x, as loose layers. Altair copies at each nesting."""
    axis = alt.Axis(format=number_format or alt.Undefined, tickCount=4, grid=True, labelFlush=True)
    x: dict[str, Any] = {"title": wrap(title, TITLE_WIDTH), "axis": axis}
    bars = base.mark_rule(strokeWidth=2.5).encode(alt.X("low:Q", **x), x2="high:Q")
    return [bars, base.mark_circle(size=size, opacity=1).encode(alt.X("value:Q", **x))]


def labelled_rows(data: pl.DataFrame, column: str) -> tuple[pl.DataFrame, alt.Y, int]:
    """Return the data with a column `row`, its axis, and the height that one label needs. Long labels are wrapped."""
    labels = {name: "\n".join(wrap(name, LABEL_WIDTH)) for name in data[column].unique(maintain_order=True)}
    # A label's lines are centred on its row.
    lines = "split(datum.label, '\\n')"
    axis = alt.Axis(
        labelExpr=lines,
        labelLimit=0,
        labelOverlap=False,
        labelLineHeight=12,
        labelOffset=alt.expr(f"-6 * (length({lines}) - 1)"),
    )
    y = alt.Y("row:N", sort=list(labels.values()), title=None, scale=alt.Scale(paddingInner=0.35), axis=axis)
    height = 9 + 13 * max((label.count("\n") + 1 for label in labels.values()), default=1)
    return data.with_columns(row=pl.col(column).replace_strict(labels, return_dtype=pl.String)), y, height


def dots_by_row(view: StudyView, data: pl.DataFrame, row: str, title: str, number_format: str | None = None) -> Chart:
    """Return a chart of each arm's estimate with its interval, for each value of `row`."""
    (data, y, label_height), arms = labelled_rows(data, row), list(view.colours(data))
    base = alt.Chart(data.select("row", "arm", "value", "low", "high")).encode(
        y=y,
        yOffset=alt.YOffset("arm:N", sort=arms),
        color=view.colour(data),
        tooltip=tips("row:N", "arm:N", "value:Q", "low:Q", "high:Q"),
    )
    is_short = (rows := data["row"].n_unique()) < 20
    step = max(label_height, 11 * len(arms) + 14 if is_short else 5 * len(arms) + 8)
    dots = dots_on_bars(base, title, number_format, size=55 if is_short else 25)
    return alt.layer(zero_line("x"), *dots, height=140 + step * rows + view.legend_room(data))


def dots_by_arm(data: pl.DataFrame, title: str, number_format: str | None = None, row: str = "arm") -> Chart:
    """Return a chart with a labelled row for each arm. It also draws `verdict`, `wide_low` and `wide_high`."""
    data, y, step = labelled_rows(data, row)
    verdict = alt.Color(
        "verdict:N", scale=VERDICTS, title=None, legend=alt.Legend(orient="top", columns=2, labelLimit=0)
    )
    base = alt.Chart(data.select("row", "value", "^(wide_)?(low|high)$", "^verdict$")).encode(
        y=y,
        color=verdict if "verdict" in data else alt.value(PLAIN),
        tooltip=tips("row:N", "value:Q", "low:Q", "high:Q"),
    )
    wide = [base.mark_rule(strokeWidth=1, opacity=0.6).encode(x="wide_low:Q", x2="wide_high:Q")] * ("wide_low" in data)
    dots = dots_on_bars(base, title, number_format)
    return alt.layer(*dots, zero_line("x"), *wide, height=110 + 60 * ("verdict" in data) + step * len(data))


def lines(
    view: StudyView, data: pl.DataFrame, x: str, x_axis: alt.X, title: str, points: bool = False, **scale: Any
) -> Chart:
    """Return a line for each arm. Intervals are bars at `points`, and otherwise a band."""
    base = alt.Chart(data.select(x, "arm", "value", "low", "high")).encode(x=x_axis, color=view.colour(data))
    y: dict[str, Any] = {"title": title, "scale": alt.Scale(**{"zero": False, **scale})}
    spread = base.mark_rule(opacity=0.6, strokeWidth=2) if points else base.mark_area(opacity=0.16)
    line = base.mark_line(point=points, strokeWidth=2 if points else 1.6).encode(
        alt.Y("value:Q", **y), tooltip=tips("arm:N", f"{x}:Q", "value:Q", "low:Q", "high:Q")
    )
    return (spread.encode(alt.Y("low:Q", **y), y2="high:Q") + line).properties(height=HEIGHT + view.legend_room(data))


def in_panels(data: pl.DataFrame, order: pl.Series) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yield the rows of as few arms at a time as colours can tell apart, each with words for its chart's title."""
    arms = order.filter(order.is_in(data["arm"].unique().to_list())).to_list()
    panels = math.ceil(len(arms) / MAX_COLOURS)
    size = math.ceil(len(arms) / max(panels, 1))
    for panel in range(panels):
        own = data.filter(pl.col("arm").is_in(arms[panel * size : (panel + 1) * size]))
        yield f", part {panel + 1} of {panels}" * (panels > 1), own


def by_cost() -> alt.X:
    return alt.X("cost:Q", title="Cost, in full fits", scale=alt.Scale(nice=False), axis=alt.Axis(tickCount=6))


def by_iteration() -> alt.X:
    return alt.X(
        "iteration:Q", title="Iteration", scale=alt.Scale(nice=False), axis=alt.Axis(tickMinStep=1, tickCount=6)
    )


def log_axis(data: pl.DataFrame, field: str, title: str) -> alt.X:
    axis = alt.Axis(values=sorted(set(data[field])), format=",~r", labelOverlap=True)
    return alt.X(f"{field}:Q", title=title, scale=alt.Scale(type="log", nice=False, padding=20), axis=axis)

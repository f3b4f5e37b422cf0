"""The few kinds of chart that all figures are made of."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import altair as alt
import polars as pl

from overtune_app.study_view import StudyView
from overtune_warehouse.output.wording import as_score, metric_title

HEIGHT = 340
NEUTRAL = "#8C8C8C"
INTERVALS = "Bars are 95% intervals over repetitions."
BANDS = "Bands are 95% intervals over repetitions."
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


def tips(*fields: str) -> list[alt.Tooltip]:
    return [alt.Tooltip(field, format=",.4~r") if field.endswith(":Q") else alt.Tooltip(field) for field in fields]


@cache
def zero_line(channel: str) -> Chart:
    return (
        alt.Chart(pl.DataFrame({"zero": [0]})).mark_rule(color=NEUTRAL, strokeWidth=1).encode(**{channel: alt.datum(0)})
    )


def dots_on_bars(base: Chart, title: str, number_format: str, ticks: int = 6, size: int = 55) -> list[Chart]:
    """Each row's `value` with its interval, along x. As loose layers, since Altair copies at each nesting."""
    axis = alt.Axis(format=number_format, tickCount=ticks, grid=True)
    bars = base.mark_rule(strokeWidth=2).encode(alt.X("low:Q", title=title, axis=axis), x2="high:Q")
    return [bars, base.mark_circle(size=size, opacity=1).encode(alt.X("value:Q", title=title, axis=axis))]


def dots_by_row(view: StudyView, data: pl.DataFrame, row: str, title: str, number_format: str = "~r") -> Chart:
    """For each value of `row`, each optimizer's estimate with its interval."""
    rows, optimizers = data[row].unique(maintain_order=True).to_list(), view.optimizers(data)
    base = alt.Chart(data.select(row, "optimizer", "value", "low", "high")).encode(
        y=alt.Y(
            f"{row}:N",
            sort=rows,
            title=None,
            scale=alt.Scale(paddingInner=0.35),
            axis=alt.Axis(labelLimit=170, labelOverlap=False),
        ),
        yOffset=alt.YOffset("optimizer:N", sort=optimizers),
        color=view.colour(data),
        tooltip=tips(f"{row}:N", "optimizer:N", "value:Q", "low:Q", "high:Q"),
    )
    dots = dots_on_bars(base, title, number_format, size=55 if len(rows) < 20 else 25)
    step = 11 * len(optimizers) + 20 if len(rows) < 20 else 4 * len(optimizers) + 8
    return alt.layer(zero_line("x"), *dots, height=130 + step * len(rows) + view.legend_room(data))


def lines(view: StudyView, data: pl.DataFrame, x: alt.X, title: str, points: bool = False, **scale: Any) -> Chart:
    """A line per optimizer. Intervals are bars at `points`, and otherwise a band."""
    field = str(x.shorthand).partition(":")[0]
    base = alt.Chart(data.select(field, "optimizer", "value", "low", "high")).encode(x=x, color=view.colour(data))
    y: dict[str, Any] = {"title": title, "scale": alt.Scale(**{"zero": False, **scale})}
    spread = base.mark_rule(opacity=0.6, strokeWidth=2) if points else base.mark_area(opacity=0.16)
    line = base.mark_line(point=points, strokeWidth=2 if points else 1.6).encode(
        alt.Y("value:Q", **y), tooltip=tips("optimizer:N", f"{field}:Q", "value:Q", "low:Q", "high:Q")
    )
    return (spread.encode(alt.Y("low:Q", **y), y2="high:Q") + line).properties(height=HEIGHT + view.legend_room(data))


def by_iteration() -> alt.X:
    return alt.X(
        "iteration:Q", title="Iteration", scale=alt.Scale(nice=False), axis=alt.Axis(tickMinStep=1, tickCount=6)
    )


def log_axis(data: pl.DataFrame, field: str, title: str) -> alt.X:
    axis = alt.Axis(values=sorted(set(data[field])), format=",~r", labelOverlap=True)
    return alt.X(f"{field}:Q", title=title, scale=alt.Scale(type="log", nice=False, padding=20), axis=axis)

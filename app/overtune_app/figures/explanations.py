"""What the surrogates say about the parameters."""

from typing import Any

import altair as alt
import polars as pl

from overtune_app.figures import marks
from overtune_app.figures.marks import Figure
from overtune_warehouse.output.wording import metric_title

TARGETS = {"val_loss": "Validation loss", "test_loss": "Test loss", "moe": "MOE"}
COLOURS = ("#E69F00", "#0072B2", "#CC79A7")
SHOWN = 12
ERRORS = "Bars are two standard errors."


def importance(rows: pl.DataFrame, targets: list[str], title: str, caption: str) -> Figure:
    rows = rows.filter(pl.col("target").is_in(targets)).with_columns(
        row=pl.format("{} ({} trials)", "parameter", "trials"), target=pl.col("target").replace(TARGETS)
    )
    top = rows.group_by("row").agg(pl.max("importance")).sort("importance", "row", descending=True).head(SHOWN)["row"]
    data = _with_errors(rows.join(top.to_frame(), on="row"), "importance").with_columns(
        pl.col("low", "high").clip(0, 1)
    )
    chart = _dots(
        data, top.to_list(), "Share of the main effects", "~%", alt.YOffset("target:N", sort=list(TARGETS.values()))
    )
    return Figure(title, chart.properties(height=150 + 44 * len(top)), f"{caption} {ERRORS}")


def tunability(rows: pl.DataFrame, column: str, title: str) -> Figure:
    data = _with_errors(rows.sort("gain", descending=True).head(SHOWN), "gain")
    data = data.with_columns(row=pl.col(column).fill_null("all parameters"), target=pl.lit(TARGETS["test_loss"]))
    chart = _dots(
        data, data["row"].to_list(), f"Test loss saved ({metric_title(rows['metric'][0])})", None, alt.Undefined
    )
    caption = f"The predicted loss at the defaults, minus that at the best setting. {ERRORS}"
    return Figure(title, (marks.zero_line("x") + chart).properties(height=150 + 36 * len(data)), caption)


def dependence(rows: pl.DataFrame, title: str, domain: list[float]) -> Figure:
    data = pl.concat(
        rows.select(
            "level",
            x="value",
            target=pl.lit(TARGETS[name]),
            value=name,
            low=pl.col(name) - pl.col(f"{name}_sd"),
            high=pl.col(name) + pl.col(f"{name}_sd"),
        )
        for name in ("val_loss", "test_loss")
    )
    name, base = (
        rows["parameter"][0],
        alt.Chart(data, height=marks.HEIGHT + 90 * bool(rows["level"].count())).encode(color=_colour(data)),
    )
    y: dict[str, Any] = {"title": f"Loss ({metric_title(rows['metric'][0])})", "scale": alt.Scale(domain=domain)}
    if rows["level"].count():
        base = base.encode(
            alt.X("level:N", title=name, axis=alt.Axis(labelAngle=-40, labelOverlap=False, labelLimit=0)),
            xOffset="target:N",
        )
        spread, mean = base.mark_rule(strokeWidth=2, opacity=0.6), base.mark_circle(size=55, opacity=1)
    else:
        scale = alt.Scale(type="log" if rows["log_scale"][0] else "linear", nice=False, zero=False)
        base = base.encode(alt.X("x:Q", title=name, scale=scale, axis=alt.Axis(tickCount=5)))
        spread, mean = base.mark_area(opacity=0.16), base.mark_line()
    chart = spread.encode(alt.Y("low:Q", **y), y2="high:Q") + mean.encode(
        alt.Y("value:Q", **y), tooltip=marks.tips("value:Q")
    )
    return Figure(title, chart, "The surrogates' mean, and one standard deviation among them.")


def _colour(data: pl.DataFrame) -> alt.Color:
    shown = {name: colour for name, colour in zip(TARGETS.values(), COLOURS, strict=True) if name in data["target"]}
    scale = alt.Scale(domain=list(shown), range=list(shown.values()))
    return alt.Color("target:N", scale=scale, title=None, legend=alt.Legend(orient="top", symbolOpacity=1, columns=1))


def _with_errors(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    value, half_width = pl.col(column), 2 * pl.col(f"{column}_se")
    return rows.with_columns(value=value, low=value - half_width, high=value + half_width)


def _dots(data: pl.DataFrame, order: list[str], title: str, number_format: str | None, offset: Any) -> marks.Chart:
    data, y, _ = marks.labelled_rows(data.sort(pl.col("row").cast(pl.Enum(order))), "row")
    base = alt.Chart(data.select("row", "target", "value", "low", "high")).encode(
        y=y, yOffset=offset, color=_colour(data), tooltip=marks.tips("row:N", "value:Q")
    )
    return alt.layer(*marks.dots_on_bars(base, title, number_format))

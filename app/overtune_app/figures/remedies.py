"""Remedies and estimators, each against what it should achieve."""

import altair as alt
import polars as pl

from overtune_app.figures import marks
from overtune_app.figures.marks import Figure
from overtune_app.study_view import StudyView

VERDICTS = alt.Scale(domain=["lower", "no clear difference", "higher"], range=["#0072B2", marks.NEUTRAL, "#D55E00"])
SHARE = "as a share of the constant predictor's loss"


def named(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `remedy`, which lists what departs from plain BO."""
    plain = {"optimizer": "bo", "resampling": "holdout", "rule": "incumbent"}
    parts = [pl.when(pl.col(column) != usual).then(column) for column, usual in plain.items()]
    return rows.with_columns(remedy=pl.concat_str(parts, separator=" + ", ignore_nulls=True))


def differences(rows: pl.DataFrame, column: str, title: str, x_title: str, caption: str) -> Figure:
    data = marks.estimate(rows, column).with_columns(
        verdict=pl.when(pl.col("high") < 0)
        .then(pl.lit("lower"))
        .when(pl.col("low") > 0)
        .then(pl.lit("higher"))
        .otherwise(pl.lit("no clear difference"))
    )
    base = alt.Chart(data.select("remedy", "verdict", "value", "low", "high")).encode(
        y=alt.Y(
            "remedy:N", sort=data["remedy"].to_list(), title=None, axis=alt.Axis(labelLimit=240, labelOverlap=False)
        ),
        color=alt.Color("verdict:N", scale=VERDICTS, title=None, legend=alt.Legend(orient="top")),
        tooltip=marks.tips("remedy:N", "value:Q", "low:Q", "high:Q"),
    )
    chart = alt.layer(marks.zero_line("x"), *marks.dots_on_bars(base, x_title, "+~%"), height=130 + 22 * len(data))
    return Figure(title, chart, f"{caption}, {SHARE}. {marks.INTERVALS}")


def estimator_figures(view: StudyView, rows: pl.DataFrame) -> list[Figure]:
    bias = marks.dots_by_row(
        view, marks.estimate(rows, "relative_bias"), "estimator", "Test loss minus estimate", "+~%"
    )
    covered = marks.without_interval(rows, "interval_coverage")
    coverage = marks.dots_by_row(view, covered, "estimator", "Runs whose interval holds the test loss", "~%")
    target = (
        alt.Chart(pl.DataFrame({"at": [0.9]}))
        .mark_rule(color=marks.NEUTRAL, strokeDash=[4, 4])
        .encode(x=alt.datum(0.9))
    )
    return [
        Figure("Bias", bias, f"Above zero, the estimator flatters. Losses are given {SHARE}. {marks.INTERVALS}"),
        Figure(
            "Coverage of the 90% interval",
            (coverage + target).properties(height=coverage.height),
            "It allows for the test rows' own noise. The dashed line is 90%.",
        ),
    ]

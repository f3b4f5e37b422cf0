"""The estimators of a winner's true loss, each against what it should achieve."""

import altair as alt
import polars as pl

from overtune_app.figures import marks
from overtune_app.figures.marks import Figure

SHARE = "share of the constant predictor's loss"


def estimator_figures(rows: pl.DataFrame) -> list[Figure]:
    """`rows` are those of `estimator_ranking` for one optimizer and resampling."""
    data = marks.estimate(rows, "relative_bias")
    bias = marks.dots_by_arm(data, "Test loss minus estimate", "+~%", "estimator")
    covered = marks.without_interval(rows, "interval_coverage")
    coverage = marks.dots_by_arm(covered, "Runs whose interval holds the test loss", "~%", "estimator")
    target = alt.Chart(pl.DataFrame({"at": [0.9]})).mark_rule(color=marks.NEUTRAL, strokeDash=[4, 4])
    return [
        Figure(
            "Bias", bias, f"Above zero, the estimator flatters. Each loss is a {SHARE}. {marks.note_intervals(data)}"
        ),
        Figure(
            "Coverage of the 90% interval",
            (coverage + target.encode(x=alt.datum(0.9))).properties(height=coverage.height),
            "It allows for the test rows' own noise. The dashed line is 90%.",
        ),
    ]

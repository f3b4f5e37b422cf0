"""How often searches overtune, and by how much."""

import altair as alt
import numpy as np
import polars as pl

from overtune_app.figures import marks
from overtune_app.figures.marks import Figure
from overtune_app.study_view import StudyView
from overtune_warehouse.output.findings import Finding
from overtune_warehouse.output.wording import count

# The distribution is drawn up to this relative overtuning, in this many steps.
LARGEST, STEPS = 2, 400


def overtuning_figures(view: StudyView, finding: Finding) -> list[Figure]:
    after = " after a refit" * (finding.pooled["protocol"][0] == "refit")
    shares = marks.dots_by_arm(marks.estimate(finding.pooled, "overtuned_share"), "Share of runs", "~%")
    figures = [Figure(f"Runs that overtune{after}", shares, "Bars are exact 95% intervals for runs on these datasets.")]
    for part, runs in marks.in_panels(finding.by_dataset, view.arms["arm"]):
        if len(kept := runs.filter(~pl.col("set_aside"))):
            caption = (
                f"The distribution over {count(len(kept), 'run')}, without {len(runs) - len(kept):,} that gained next "
                "to nothing. At 0 a run kept its whole gain, and beyond 1 it ended worse than its first trial."
            )
            figures.append(Figure(f"Relative overtuning{after}{part}", _ecdf(view, kept), caption))
    return figures


def distribution(runs: pl.DataFrame) -> pl.DataFrame:
    """Return each arm's share of runs with at most each relative overtuning, at the points where it changes."""
    points, curves = np.linspace(0, LARGEST, STEPS + 1), []
    for (arm,), own in runs.group_by("arm", maintain_order=True):
        shares = own["relative_overtuning"].sort().to_numpy().searchsorted(points, "right") / len(own)
        curves.append(pl.DataFrame({"arm": arm, "relative_overtuning": points, "share": shares}))
    changes = pl.col("share").diff().over("arm").fill_null(1) > 0
    return pl.concat(curves).filter(changes | (pl.col("relative_overtuning") == LARGEST))


def _ecdf(view: StudyView, runs: pl.DataFrame) -> marks.Chart:
    data = distribution(runs)
    lines = (
        alt.Chart(data)
        .mark_line(interpolate="step-after", strokeWidth=1.8)
        .encode(
            alt.X("relative_overtuning:Q", title="Relative overtuning", axis=alt.Axis(tickCount=4)),
            alt.Y(
                "share:Q",
                title="Share of runs with at most that",
                axis=alt.Axis(format="%"),
                scale=alt.Scale(domain=[0, 1]),
            ),
            view.colour(data),
            tooltip=marks.tips("arm:N", "relative_overtuning:Q", "share:Q"),
        )
    )
    whole_gain = (
        alt.Chart(pl.DataFrame({"one": [1]})).mark_rule(color=marks.NEUTRAL, strokeDash=[4, 4]).encode(x=alt.datum(1))
    )
    return alt.layer(lines, whole_gain, height=marks.HEIGHT + view.legend_room(data))

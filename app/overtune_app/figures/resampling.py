"""Figures of the experiments that vary the validation size, the resampling or the noise rate."""

import altair as alt
import polars as pl

from overtune_app.figures import marks
from overtune_app.figures.marks import Figure
from overtune_app.study_view import StudyView


def sweep(view: StudyView, rows: pl.DataFrame, field: str, title: str) -> list[Figure]:
    """One dataset's test score and selected MOE against a setting."""
    metric, dataset, x = rows["metric"][0], rows["dataset"][0], marks.log_axis(rows, field, title)
    scores = marks.as_scores(marks.estimate(rows, "test_loss"), metric, "value", "low", "high")
    test = marks.lines(view, scores, field, x, marks.axis_title("Test", metric), points=True)
    moes = marks.estimate(rows, "selected_moe")
    moe = marks.lines(view, moes, field, x, marks.moe_title("Selected", metric), points=True, zero=True)
    caption = f"On {dataset}. {marks.note_intervals(moes)}"
    return [Figure("Selected MOE", moe, caption), Figure("Test score", test, caption)]


def parts_by_size(view: StudyView, rows: pl.DataFrame) -> list[Figure]:
    figures, rows = [], rows.drop_nulls("adaptive_part")
    for optimizer, colour in view.colours(rows).items():
        own = rows.filter(arm=optimizer)
        long = own.rename({"chance_part": "chance", "adaptive_part": "adaptive"}).unpivot(
            ["chance", "adaptive"], index="n_val", variable_name="part"
        )
        x = alt.X("n_val:O", title="Validation rows", axis=alt.Axis(labelAngle=0, format=","))
        scale = alt.Scale(domain=["chance", "adaptive"], range=[marks.NEUTRAL, colour])
        title = marks.moe_title("Selected", own["metric"][0])
        bars = (
            alt.Chart(long)
            .mark_bar()
            .encode(
                x,
                alt.Y("value:Q", title=title),
                alt.Color("part:N", scale=scale, title=None, legend=alt.Legend(orient="top")),
                alt.Order("part:N", sort="descending"),
                tooltip=marks.tips("part:N", "value:Q"),
            )
        )
        tops = own.select(
            "n_val", "adaptive_share", top=pl.max_horizontal("selected_moe", "chance_part", "adaptive_part")
        )
        shares = (
            alt.Chart(tops.drop_nulls())
            .mark_text(dy=-8, color=marks.NEUTRAL, fontWeight="bold")
            .encode(x, alt.Y("top:Q", title=title), alt.Text("adaptive_share:Q", format=".0%"))
        )
        caption = "Labels give the adaptive share. The table has the adaptive part's interval."
        figures.append(
            Figure(f"Chance and adaptive part: {optimizer}", (bars + shares).properties(height=marks.HEIGHT), caption)
        )
    return figures

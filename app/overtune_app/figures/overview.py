"""Figures over all datasets."""

from textwrap import wrap

import altair as alt
import polars as pl

from overtune_app.figures import marks
from overtune_app.figures.marks import Figure
from overtune_app.study_view import StudyView

TASK_SCALE = alt.Scale(domain=["binary", "multiclass", "regression"], range=["#009E73", "#CC79A7", "#E69F00"])


def dataset_sizes(datasets: pl.DataFrame) -> list[Figure]:
    colour = alt.Color("task:N", scale=TASK_SCALE, title=None, legend=alt.Legend(orient="top"))
    log = alt.Scale(type="log", padding=12)
    sizes = (
        alt.Chart(datasets, height=marks.HEIGHT)
        .mark_point(filled=True, size=70, opacity=0.85)
        .encode(
            alt.X("n_rows:Q", title="Rows", scale=log, axis=alt.Axis(tickCount=4)),
            alt.Y("n_features:Q", title="Features", scale=log, axis=alt.Axis(tickCount=3)),
            colour,
            alt.Shape("task:N", scale=alt.Scale(domain=TASK_SCALE.domain), title=None),
            tooltip=["dataset:N", "n_rows:Q", "n_features:Q", "n_classes:Q"],
        )
    )
    figures = [Figure("Dataset sizes", sizes)]
    if len(classified := datasets.drop_nulls("n_classes")):
        classes = (
            alt.Chart(classified, height=marks.HEIGHT)
            .mark_bar()
            .encode(
                alt.X("n_classes:O", title="Classes", axis=alt.Axis(labelAngle=0)),
                alt.Y("count():Q", title="Datasets", axis=alt.Axis(tickMinStep=1)),
                colour,
            )
        )
        figures.append(Figure("Number of classes", classes))
    return figures


def moe_by_classes(view: StudyView, groups: pl.DataFrame) -> Figure:
    data = groups.join(view.groups.select("group_id", "n_classes"), on="group_id").drop_nulls("n_classes")
    chart = alt.Chart(data.select("dataset", "arm", "n_classes", "selected_moe"), height=marks.HEIGHT)
    points = chart.mark_circle(size=60, opacity=0.85).encode(
        marks.log_axis(data, "n_classes", "Classes"),
        alt.Y("selected_moe:Q", title=marks.moe_title("Selected", data["metric"][0])),
        view.colour(data),
        tooltip=marks.tips("dataset:N", "arm:N", "selected_moe:Q"),
    )
    return Figure("Selected MOE by number of classes", points, "Each point is the arm's mean on one dataset.")


def against_publication(view: StudyView, check: pl.DataFrame) -> list[Figure]:
    band = alt.Chart(pl.DataFrame({"low": [-3], "high": [3]})).mark_rect(color=marks.NEUTRAL, opacity=0.12)
    title, figures = "Ours minus published, in standard errors", []
    for measure in ("test score", "selected MOE"):
        data = (
            marks.without_interval(check.filter(measure=measure).with_columns(arm="optimizer"), "z")
            .sort("task", "dataset")
            .with_columns(
                cell=pl.col("dataset") + pl.when(pl.col("folds") > 1).then(pl.lit(", CV")).otherwise(pl.lit(""))
            )
        )
        dots = marks.dots_by_row(view, data, "cell", title)
        chart = (band.encode(alt.X("low:Q", title=wrap(title, marks.TITLE_WIDTH)), x2="high:Q") + dots).properties(
            height=dots.height
        )
        figures.append(
            Figure(measure[0].upper() + measure[1:], chart, "The shaded band is 3 standard errors either way.")
        )
    return figures

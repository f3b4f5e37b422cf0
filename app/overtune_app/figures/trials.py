"""A dataset's individual trials."""

import altair as alt
import polars as pl

from overtune_app.figures import marks
from overtune_app.figures.marks import Figure
from overtune_app.study_view import StudyView
from overtune_warehouse.output.wording import count, higher_is_better

ZOOM_SHARE = 0.3
# As SVG, each point would be an element of the page.
ON_CANVAS = {"embedOptions": {"renderer": "canvas"}}
TRIALS_QUERY = """
    SELECT group_id, iteration, t.val_loss, t.test_loss
    FROM trials t JOIN (
        SELECT run_id, group_id FROM runs WHERE group_id IN (SELECT unnest($ids::VARCHAR[]))
        QUALIFY sum(trials) OVER (PARTITION BY group_id ORDER BY repetition) - trials < $most
    ) USING (run_id)
    WHERE moe IS NOT NULL AND NOT diverged
    ORDER BY hash(run_id, iteration)
"""


def validation_against_test(view: StudyView, groups: pl.DataFrame, zoom: bool, most_trials: int) -> list[Figure]:
    """One chart per optimizer, on common axes, of the whole runs that make up about `most_trials` trials."""
    metric = groups["metric"][0]
    trials = view.warehouse.query(TRIALS_QUERY, ids=groups["group_id"].to_list(), most=most_trials)
    if (trials := trials.join(groups.select("group_id", "arm"), on="group_id").drop("group_id")).is_empty():
        return []
    longest = trials.select(pl.max("iteration")).item()
    if zoom:
        trials = trials.filter(pl.col("val_loss") <= pl.col("val_loss").quantile(ZOOM_SHARE, "higher"))
    trials = marks.as_scores(trials, metric, "val_loss", "test_loss")
    both = pl.concat([trials["val_loss"], trials["test_loss"]]).sort()
    outliers = len(both) // 200 if zoom else 0
    ends = [both[outliers], both[-1 - outliers]]
    scale = alt.Scale(domain=ends, nice=False, padding=6, zero=False)
    diagonal = alt.Chart(pl.DataFrame({"val_loss": ends, "test_loss": ends})).mark_line(
        color=marks.NEUTRAL, strokeWidth=1
    )
    axes = {
        "x": alt.X("val_loss:Q", title=marks.axis_title("Validation", metric), scale=scale, axis=alt.Axis(tickCount=3)),
        "y": alt.Y("test_loss:Q", title=marks.axis_title("Test", metric), scale=scale, axis=alt.Axis(tickCount=3)),
    }
    shade = alt.Color(
        "iteration:Q",
        title="Iteration",
        scale=alt.Scale(scheme=alt.SchemeParams("viridis", extent=[0.15, 0.95]), domain=[1, longest]),
        legend=alt.Legend(orient="top", gradientThickness=8, gradientLength=110),
    )
    figures = []
    for optimizer in view.colours(trials):
        own = trials.filter(arm=optimizer).drop("arm")
        points = alt.Chart(own).mark_circle(size=14, opacity=0.6, clip=True).encode(color=shade, **axes)
        side = "Below" if higher_is_better(metric) else "Above"
        caption = f"{count(len(own), 'trial')}. {side} the line, validation flatters."
        figures.append(
            Figure(
                optimizer,
                alt.layer(points, diagonal.encode(**axes), height=marks.HEIGHT + 50, usermeta=ON_CANVAS),
                caption,
            )
        )
    return figures


def moe_histogram(view: StudyView, groups: pl.DataFrame) -> list[Figure]:
    """Of random search, if the experiment has it."""
    group = groups.sort(pl.col("optimizer_name") != "random", maintain_order=True).head(1)
    optimizer, metric = group["arm"][0], group["metric"][0]
    bins = marks.as_scores(view.of_groups("moe_histogram", group), metric, "val_loss")
    if bins.is_empty():
        return []
    title, colour = marks.moe_title("Trial's", metric), view.colours(group)[optimizer]
    base = alt.Chart(bins.with_columns(middle=(pl.col("moe_from") + pl.col("moe_to")) / 2), height=marks.HEIGHT)
    bars = base.mark_bar(color=colour).encode(
        alt.X("moe_from:Q", bin="binned", title=title, axis=alt.Axis(tickCount=4)),
        alt.X2("moe_to:Q"),
        alt.Y("trials:Q", title="Trials"),
        tooltip=marks.tips("moe_from:Q", "moe_to:Q", "trials:Q"),
    )
    means = base.mark_line(color=colour, point=alt.OverlayMarkDef(color=colour)).encode(
        alt.X("middle:Q", title=title, axis=alt.Axis(tickCount=4)),
        alt.Y("val_loss:Q", title=marks.axis_title("Mean validation", metric), scale=alt.Scale(zero=False)),
        tooltip=marks.tips("val_loss:Q", "trials:Q"),
    )
    return [
        Figure(
            f"MOE of all {optimizer} trials", bars + marks.zero_line("x"), "The outer bins also hold the far tails."
        ),
        Figure("Validation score by MOE", means, "The mean over the trials in each bin."),
    ]

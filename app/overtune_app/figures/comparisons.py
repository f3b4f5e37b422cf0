"""The charts of a finding: by dataset where there are few arms, and otherwise by arm."""

import polars as pl

from overtune_app.figures import marks, overview
from overtune_app.figures.marks import Figure
from overtune_app.figures.overtuning import overtuning_figures
from overtune_app.study_view import MAX_COLOURS, StudyView
from overtune_runner.core.metrics import STORED_METRICS
from overtune_warehouse.output.findings import Finding
from overtune_warehouse.output.sentences import IS_GENERAL, MEASURES
from overtune_warehouse.output.wording import metric_title
from overtune_warehouse.statistics.inference import ALPHA

TREND = "Correlation with the iteration"


def figures_of(view: StudyView, finding: Finding) -> list[Figure]:
    rows = finding.by_dataset
    if finding.key == "classes":
        return [overview.moe_by_classes(view, rows)]
    if finding.is_about_overtuning:
        return overtuning_figures(view, finding)
    if finding.measures:
        few = rows["arm"].n_unique() <= MAX_COLOURS and rows.select("arm", "dataset").is_unique().all()
        if few and rows["dataset"].n_unique() > 1:
            return [
                one for name in finding.measures for one in by_dataset(view, rows, name, f"Change in {MEASURES[name]}")
            ]
        return [by_arm(view, finding.pooled, name) for name in finding.measures]
    figures = []
    for (experiment,), own in view.summary.group_by("experiment", maintain_order=True):
        where = f" ({experiment})" * (view.summary["experiment"].n_unique() > 1)
        column, name = ("spearman", "Trend of MOE") if finding.key == "trend" else ("moe", "MOE")
        if own["arm"].n_unique() <= MAX_COLOURS:
            figures += by_dataset(view, own.drop_nulls(column), column, name, where)
        elif finding.key == "trend":
            figures += _mean_trend(own, where)
        else:
            figures += _pooled_moe(view, finding.pooled.filter(experiment=experiment), where)
    return figures


def by_dataset(view: StudyView, rows: pl.DataFrame, column: str, name: str, where: str = "") -> list[Figure]:
    """Return a chart for each metric. Losses with a unit are shares of the constant predictor's."""
    data = marks.estimate(rows, column).drop_nulls("value").sort("task", "dataset")
    if column == "spearman":
        chart = marks.dots_by_row(view, data, "dataset", TREND)
        return [
            Figure(name + where, chart, f"The mean of the runs' correlations. {marks.note_intervals(data)}")
        ] * bool(len(data))
    figures = []
    for (metric,), own in data.group_by("metric", maintain_order=True):
        title = metric_title(metric)
        is_share = (
            not STORED_METRICS[metric].is_unit_free
            and own["dataset"].n_unique() > 1
            and own["constant_loss"].fill_null(0).gt(0).all()
        )
        own = own.with_columns(pl.col("value", "low", "high") / pl.col("constant_loss")) if is_share else own
        chart = marks.dots_by_row(
            view,
            own,
            "dataset",
            f"{name}, as a share of {view.reference}" if is_share else name,
            "~%" if is_share else None,
        )
        figures.append(Figure(f"{name}, in {title}{where}", chart, marks.note_intervals(own)))
    return figures


def by_arm(view: StudyView, effects: pl.DataFrame, measure: str, row: str = "arm") -> Figure:
    """Return each arm's effect over all its datasets, with the verdict and both kinds of interval."""
    rows, name = effects.filter("overall").drop_nulls(measure), f"Change in {MEASURES[measure]}"
    value, margin = pl.col(measure), pl.col(f"{measure}_margin")
    # Losses with a unit share an axis only if they are of one dataset.
    units = {
        m and (m if STORED_METRICS[m].is_unit_free else (m, *names))
        for m, names in rows.select("metric", "dataset_names").rows()
    }
    is_share = len(units) > 1 or rows["is_share"].any()
    ends = {
        "value": value,
        "low": value - margin,
        "high": value + margin,
        "wide_low": pl.col(f"{measure}_low"),
        "wide_high": pl.col(f"{measure}_high"),
    }
    side = pl.when(value < 0).then(pl.lit("clearly lower")).otherwise(pl.lit("clearly higher"))
    data = rows.with_columns(
        **{key: end / (pl.col("constant_loss") if is_share else 1) for key, end in ends.items()},
        verdict=pl.when(pl.col(f"{measure}_fixed_p") < ALPHA).then(side).otherwise(pl.lit("not clear")),
    )
    if data[row].is_duplicated().any():
        data = data.with_columns(pl.format("{}, against {}", row, "baseline").alias(row))
    caption = marks.note_intervals(data)
    if data["low"].count():
        caption += " They hold for these datasets, and the colours allow for the number of arms."
    else:
        data = data.drop("verdict")
    is_general = bool(len(data)) and data.select(IS_GENERAL.all()).item()
    unit = (
        f", as a share of {view.reference}"
        if is_share
        else f", in {metric_title(rows['metric'][0])}"
        if len(rows)
        else ""
    )
    chart = marks.dots_by_arm(
        data if is_general else data.drop("^wide_.*$"), name + unit, "+~%" if is_share else None, row
    )
    return Figure(name, chart, caption + " Thin lines are the intervals for datasets in general." * is_general)


def _pooled_moe(view: StudyView, pooled: pl.DataFrame, where: str) -> list[Figure]:
    figures = []
    for (metric, is_share), own in pooled.group_by("metric", "is_share", maintain_order=True):
        data = own.with_columns(
            value="moe", low=pl.col("moe") - pl.col("moe_margin"), high=pl.col("moe") + pl.col("moe_margin")
        )
        chart = marks.dots_by_arm(
            data, f"MOE, as a share of {view.reference}" if is_share else "MOE", "~%" if is_share else None
        )
        figures.append(Figure(f"MOE, in {metric_title(metric)}{where}", chart, marks.note_intervals(data)))
    return figures


def _mean_trend(groups: pl.DataFrame, where: str) -> list[Figure]:
    data = marks.estimate(groups.drop_nulls("spearman"), "spearman")
    caption = f"The mean of the runs' correlations. {marks.note_intervals(data)}"
    if groups["dataset"].n_unique() > 1:
        data = marks.without_interval(data.group_by("arm", maintain_order=True).agg(pl.mean("spearman")), "spearman")
        caption = "The mean over runs and datasets."
    return [Figure(f"Trend of MOE{where}", marks.dots_by_arm(data, TREND), caption)] * bool(len(data))

"""Each finding as one table of text, with the arms side by side where they fit."""

from typing import Any

import polars as pl

from overtune_warehouse.output.findings import Finding
from overtune_warehouse.output.sentences import MEASURES, percent_with_interval
from overtune_warehouse.output.wording import GAP, decimals, in_unit, metric_title, quoted_scores, with_margin

MAX_ARMS_ACROSS, MAX_DATASETS_DOWN = 4, 12


def table_of(finding: Finding) -> pl.DataFrame | None:
    if finding.pooled.is_empty():
        return None
    if finding.is_about_overtuning:
        return overtuning_table(finding.pooled)
    rows = finding.by_dataset
    if rows["arm"].n_unique() > MAX_ARMS_ACROSS or rows["dataset"].n_unique() > MAX_DATASETS_DOWN:
        return pooled_table(finding)
    cells: dict[tuple[str, str], dict[str, str]] = {}
    has_several_baselines = finding.measures and rows.select("arm", "baseline").n_unique() > rows["arm"].n_unique()
    for row in rows.to_dicts():
        dataset = f"{row['dataset']} ({metric_title(row['metric'])})"
        against = f", against {row['baseline']}" if has_several_baselines else ""
        for measure, text in _figures(finding, row).items():
            cells.setdefault((dataset, measure + against), {})[row["arm"]] = text
    arms = rows["arm"].unique(maintain_order=True).to_list()
    body = [(*key, *(by_arm.get(arm, "") for arm in arms)) for key, by_arm in cells.items()]
    # The spaces keep an arm's label from clashing with these two headings.
    return pl.DataFrame(body, ["Dataset ", "Measure ", *arms], orient="row")


def overtuning_table(arms: pl.DataFrame) -> pl.DataFrame:
    def shown(value: float | None, form: str) -> str:
        return GAP if value is None else format(value, form)

    return pl.DataFrame(
        {
            "Arm": row["arm"],
            "Runs": row["repetitions"],
            "Overtuned": percent_with_interval(row, "overtuned_share"),
            "Set aside": row["set_aside_runs"],
            "Relative: at 0": shown(row["zero_share"], ".0%"),
            "median": shown(row["median_relative_overtuning"], ".2f"),
            "above 1": shown(row["severe_share"], ".0%"),
        }
        for row in arms.to_dicts()
    )


def pooled_table(finding: Finding) -> pl.DataFrame:
    """Return a row for each arm and metric, with its means over the datasets."""
    body = []
    for row in finding.pooled.drop_nulls("metric").to_dicts():
        cells = {"Arm": row["arm"]} | (
            {"Against": row["baseline"]} if finding.measures else {"Experiment": row["experiment"]}
        )
        cells |= {"Metric": metric_title(row["metric"]), "Datasets": row["datasets"]}
        if finding.key == "trend":
            cells["The MOE clearly rises on"] = row["adaptive_on"]
        elif not finding.measures:
            cells |= {"MOE": in_unit(row, "moe"), "Clearly above zero on": row["optimistic_on"]}
        body.append(cells | {f"Change in {MEASURES[name]}": in_unit(row, name, "+") for name in finding.measures})
    table = pl.DataFrame(body).sort("Metric", maintain_order=True, descending=True)
    if "Experiment" in table and table.select("Arm", "Metric").is_unique().all():
        return table.drop("Experiment")
    return table.drop(name for name in ["Against"] if name in table and table[name].n_unique() == 1)


def _figures(finding: Finding, row: dict[str, Any]) -> dict[str, str]:
    if finding.measures:
        return _changes(row, finding.measures)
    if finding.key == "trend":
        verdict = {True: " (rises)", False: "", None: ""}[row["adaptive"]]
        return {"Trend of MOE": with_margin(row["spearman"], row["spearman_high"], 2, "+") + verdict}
    scores = quoted_scores(row, decimals(row["metric"], row["median_test_loss"]))
    return dict(zip(("Validation", "Test", moe_heading(finding.by_dataset)), scores, strict=True))


def moe_heading(summary: pl.DataFrame) -> str:
    """An adjusted MOE is not the gap between the two scores beside it, so its heading has to say what it is."""
    return "Adjusted MOE" if summary["adjusted_moe"].count() else "MOE"


def contrast_table(contrasts: pl.DataFrame, measures: list[str]) -> pl.DataFrame:
    """Return a row of text for each row of `contrasts`."""
    schema = ["Dataset", "Arm", "Against", "Metric", "Pairs", *(f"Change in {MEASURES[name]}" for name in measures)]
    body = [
        (
            row["dataset"],
            row["arm"],
            row["baseline"],
            metric_title(row["metric"]),
            row["pairs"],
            *_changes(row, measures).values(),
        )
        for row in contrasts.to_dicts()
    ]
    return pl.DataFrame(body, schema, orient="row")


def _changes(row: dict[str, Any], measures: list[str]) -> dict[str, str]:
    places = decimals(row["metric"], row["baseline_test_loss"])
    return {
        f"Change in {MEASURES[name]}": with_margin(row[name], row[f"{name}_high"], places, "+") for name in measures
    }


def effect_table(effects: pl.DataFrame, measures: list[str]) -> pl.DataFrame:
    """Return a row of text for each arm's effect over all its datasets."""
    body = [
        {"Arm": row["arm"], "Against": row["baseline"], "Pairs": row["pairs"], "Fits": round(row["fits"])}
        | {f"Change in {MEASURES[name]}": in_unit(row, name, "+") for name in measures}
        for row in effects.filter("overall").to_dicts()
    ]
    return pl.DataFrame(body)

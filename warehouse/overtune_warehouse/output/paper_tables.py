"""The few tables that a paper needs, narrow enough for its page."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from overtune_warehouse.output import sentences
from overtune_warehouse.output.finding_tables import overtuning_table, pooled_table
from overtune_warehouse.output.findings import Finding, distinct_cases
from overtune_warehouse.output.study_tables import StudyTables
from overtune_warehouse.output.wording import as_score, decimals, in_unit, metric_title, with_margin
from overtune_warehouse.statistics.inference import ALPHA

ARMS_ACROSS = 3


class PaperTable(NamedTuple):
    name: str
    caption: str
    # A table that is too wide for a page comes in several parts.
    parts: list[pl.DataFrame]


def study_tables(study: StudyTables) -> Iterator[PaperTable]:
    """Yield the tables that belong to no one finding."""
    datasets = study.groups.drop_nulls("n_rows").unique("dataset", keep="first", maintain_order=True)
    if len(datasets):
        columns = {"Dataset": "dataset", "Task": "task", "Rows": "n_rows", "Features": "n_features"}
        yield PaperTable("datasets", "The datasets.", [datasets.select(**columns, Classes="n_classes")])
    if len(cases := distinct_cases(study)):
        is_refitted = not cases["refit_test_loss"].null_count()
        caption = (
            f"The winner's test score{' after a refit' * is_refitted}. Each figure is the mean over repetitions, with "
            "its 95% interval."
        )
        yield PaperTable("results", caption, list(_scores(cases, "refit_test_loss" if is_refitted else "test_loss")))


def finding_table(study: StudyTables, finding: Finding) -> PaperTable | None:
    name, pooled = finding.key.replace(" ", "-"), finding.pooled
    if finding.is_about_overtuning:
        return PaperTable(name, f"{finding.question} {sentences.OVERTUNING_TERMS}", [overtuning_table(pooled)])
    shares = f" A percentage is a share of {study.reference}." * bool("is_share" in pooled and pooled["is_share"].any())
    if finding.key == "optimism":
        caption = f"The mean MOE of each arm. Each ± is a 95% interval for these datasets.{shares}"
        return PaperTable("moe", caption, [pooled_table(finding)])
    if not (finding.measures and len(rows := pooled.filter("overall"))):
        return None
    metrics = {metric_title(metric) for metric in rows.filter(~pl.col("is_share"))["metric"]}
    unit = f" Figures are changes in the loss under {min(metrics)}." if len(metrics) == 1 else ""
    caption = (
        f"{finding.question} Each arm is set against {sentences.baselines(rows.to_dicts())}, and below zero is "
        f"better.{unit}{shares} Each ± is a 95% interval, and * marks a difference that is clear after "
        "Holm's correction."
    )
    return PaperTable(name, caption, [_effects(rows, finding.measures, name_metric=len(metrics) > 1)])


def _effects(effects: pl.DataFrame, measures: list[str], name_metric: bool) -> pl.DataFrame:
    def starred(text: str, p: float | None) -> str:
        return text + "*" * (p is not None and p < ALPHA)

    body = []
    for row in effects.with_columns(is_general=sentences.IS_GENERAL).to_dicts():
        unit = f" ({metric_title(row['metric'])})" if name_metric and not row["is_share"] else ""
        for name in measures:
            general = starred(sentences.general_interval(row, name), row[f"{name}_p"])
            body.append(
                {
                    "Arm": row["arm"] if name == measures[0] else "",
                    "Change in": sentences.MEASURES[name] + unit,
                    "On these datasets": starred(in_unit(row, name, "+"), row[f"{name}_fixed_p"]),
                    "On datasets in general": general if row["is_general"] else "",
                }
            )
    table = pl.DataFrame(body)
    return table.select(column for column in table if (column != "").any())


def _scores(cases: pl.DataFrame, loss: str) -> Iterator[pl.DataFrame]:
    """Yield each experiment's scores, with its datasets or its arms down the page, whichever are more."""
    cells = []
    for row in cases.to_dicts():
        score, high = as_score(row[loss], row["metric"]), row[f"{loss}_high"]
        text = with_margin(score, high and score + high - row[loss], decimals(row["metric"], row["median_test_loss"]))
        cells.append((row["experiment"], f"{row['dataset']} ({metric_title(row['metric'])})", row["arm"], text))
    # The spaces keep a user's label from clashing with these headings.
    long = pl.DataFrame(cells, ["experiment", "Dataset ", "Arm ", "score"], orient="row")
    for _, own in long.group_by("experiment", maintain_order=True):
        down, across = sorted(("Dataset ", "Arm "), key=lambda name: -own[name].n_unique())
        wide = own.pivot(across, index=down, values="score")
        for start in range(1, wide.width, ARMS_ACROSS):
            yield pl.DataFrame([wide[down], *wide.get_columns()[start : start + ARMS_ACROSS]])

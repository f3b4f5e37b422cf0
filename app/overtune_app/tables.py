"""Tables as people read them: with headings in words, and as HTML in which users' text stays text."""

from html import escape

import polars as pl

from overtune_warehouse.output.finding_tables import moe_heading
from overtune_warehouse.output.wording import decimals, metric_title, quoted_scores, with_margin

HEADINGS = {
    "moe": "MOE", "val": "validation", "se": "standard error", "diff": "difference", "cpu": "CPU", "cv": "CV",
    "anova": "ANOVA", "f": "F", "shapiro": "Shapiro", "levene": "Levene", "friedman": "Friedman", "config": "settings",
}  # fmt: skip
COLUMNS = ["Dataset", "Arm", "Metric", "Validation", "Test", "MOE", "Trend of MOE", "Runs"]
TABLE_STYLE = """
.table { max-height: 560px; overflow-y: auto }
.table table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
.table th, .table td { text-align: left; padding: 3px 9px; border-bottom: 1px solid #8884; overflow-wrap: break-word }
.table th { vertical-align: bottom } .table td.figure { white-space: nowrap } .table td.text { max-width: 22em;
overflow-wrap: anywhere }
"""
# A cell up to this long stays on one line.
SHORT_CELL = 20


def heading(column: str) -> str:
    """Return a column's name in words. A name that starts with a capital is a heading already."""
    if not column[:1].islower():
        return column
    words = " ".join(HEADINGS.get(word, word) for word in column.split("_"))
    return words[0].upper() + words[1:]


def as_html(table: pl.DataFrame) -> str:
    def cell(value: object) -> str:
        text = "" if value is None else f"{value:,.4g}" if isinstance(value, float) else str(value)
        return f'<td class="{"figure" if len(text) <= SHORT_CELL else "text"}">{escape(text)}</td>'

    head = "".join(f"<th>{escape(name)}</th>" for name in table.columns)
    body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in table.rows())
    return f'<div class="table"><table><tr>{head}</tr>{body}</table></div>'


def results_table(summary: pl.DataFrame) -> pl.DataFrame:
    rows = []
    for row in summary.to_dicts():
        scores = quoted_scores(row, decimals(row["metric"], row["median_test_loss"]))
        trend = with_margin(row["spearman"], row["spearman_high"], 2) + " (rises)" * bool(row["adaptive"])
        rows.append((row["dataset"], row["arm"], metric_title(row["metric"]), *scores, trend, row["repetitions"]))
    return pl.DataFrame(rows, schema=COLUMNS, orient="row").rename({"MOE": moe_heading(summary)})

"""The findings as one HTML file with no script and no link to anything else, and the tables beside it."""

import base64
from html import escape
from pathlib import Path

import altair as alt
import vl_convert

from overtune_app.audited import QUESTION, audited_searches
from overtune_app.figures import overview
from overtune_app.figures.comparisons import figures_of
from overtune_app.figures.marks import Figure
from overtune_app.study_view import StudyView
from overtune_app.tables import TABLE_STYLE, as_html, results_table
from overtune_warehouse.output.findings import TERMS, distinct_cases, findings, progress_sentence
from overtune_warehouse.output.sentences import publication_sentences
from overtune_warehouse.output.spreadsheets import to_csv, to_latex

TABLES = (
    "summary", "arms", "contrasts", "effects", "comparisons", "adaptive_parts",
    "anova", "friedman", "dataset_correlations", "validation_sizes",
    "cv_comparison", "noise_rates", "publication_check", "remedies", "remedy_ranking", "estimator_errors",
    "estimator_ranking", "optimizer_ranking", "family_ranking", "hypervolumes", "importance", "tunability",
    "best_defaults", "coverage", "datasets",
)  # fmt: skip
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff }
body { max-width: 1040px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 2em } p { max-width: 50em }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(400px, 1fr)); gap: 1.5em }
figure { margin: 0 } img { max-width: 100% } figcaption, .note { color: #666; font-size: 14px }
.table { max-height: none } li { font-size: 14px; max-width: 60em }
"""


def write_report(view: StudyView, folder: Path) -> Path:
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    results = results_table(distinct_cases(view))
    for name, table in {"results": results, **{name: view.table(name) for name in TABLES}}.items():
        table = table.drop("^.*group_id$", "study", strict=False)
        for suffix, render in ((".csv", to_csv), (".tex", to_latex)):
            (folder / "tables" / (name + suffix)).write_text(render(table), encoding="utf-8")
    body = _verdicts(view) or f"{_findings(view)}<h2>All results</h2>{as_html(results)}"
    page = folder / "report.html"
    page.write_text(
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(view.name)}: overtune findings</title>'
        f"<style>{TABLE_STYLE}{STYLE}</style><h1>Findings of {escape(view.name)}</h1>{body}</html>",
        encoding="utf-8",
    )
    return page


def _verdicts(view: StudyView) -> str:
    return "".join(
        _section(QUESTION, search.sentences[:1], search.sentences[1:], []) + as_html(search.table)
        for search in audited_searches(view)
    )


def _findings(view: StudyView) -> str:
    sections = [_section(one.question, one.answer, one.details, figures_of(view, one)) for one in findings(view)]
    if len(check := view.table("publication_check")):
        figures = overview.against_publication(view, check)
        sections.append(_section("Do we reproduce the publication?", publication_sentences(check), [], figures))
    return f'<p>{escape(TERMS)}</p><p class="note">{escape(progress_sentence(view))}</p>{"".join(sections)}'


def _section(question: str, answer: list[str], details: list[str], figures: list[Figure]) -> str:
    items = "".join(f"<li>{escape(detail)}</li>" for detail in details)
    return (
        f"<h2>{escape(question)}</h2><p><b>{escape(' '.join(answer))}</b></p><ul>{items}</ul>"
        f'<div class="figures">{"".join(map(_figure, figures))}</div>'
    )


def _figure(figure: Figure) -> str:
    # The reader's font may be wider than the one that the labels were measured in.
    padding = {"left": 30, "right": 15, "top": 5, "bottom": 5}
    chart = figure.chart.properties(width=490, padding=padding, autosize={"type": "fit", "contains": "padding"})
    chart = chart.configure_view(stroke=None).configure_axis(
        gridColor="#eee", labelFlush=False, titleFontWeight="normal", labelFontSize=11, titleFontSize=12
    )
    with alt.data_transformers.disable_max_rows():
        svg = vl_convert.vegalite_to_svg(chart.to_dict(), allowed_base_urls=[])
    return (
        f'<figure><b>{escape(figure.title)}</b><img alt="{escape(figure.title)}" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'
        f"<figcaption>{escape(figure.caption)}</figcaption></figure>"
    )

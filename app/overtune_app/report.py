"""The findings as one HTML file with no script and no link to anything else, and the files beside it."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import polars as pl

from overtune_app.audited import QUESTION, audited_searches
from overtune_app.figures import overview, ranks
from overtune_app.figures.comparisons import figures_of
from overtune_app.figures.marks import Figure
from overtune_app.paper import Paper
from overtune_app.study_view import StudyView
from overtune_app.tables import TABLE_STYLE, as_html, results_table
from overtune_warehouse.output.finding_tables import overtuning_table
from overtune_warehouse.output.findings import TERMS, distinct_cases, findings, progress_sentence
from overtune_warehouse.output.paper_tables import PaperTable, finding_table, study_tables
from overtune_warehouse.output.rankings import arm_rankings, optimizer_rankings
from overtune_warehouse.output.sentences import publication_sentences
from overtune_warehouse.output.spreadsheets import to_csv

TABLES = (
    "summary", "arms", "contrasts", "effects", "comparisons", "adaptive_parts",
    "overtuning_runs", "overtuning_summary", "arm_ranks", "cost_ranks",
    "anova", "friedman", "dataset_correlations", "validation_sizes",
    "cv_comparison", "noise_rates", "publication_check", "remedies", "remedy_ranking", "estimator_errors",
    "estimator_ranking", "optimizer_ranking", "family_ranking", "hypervolumes", "importance", "tunability",
    "best_defaults", "coverage", "datasets",
)  # fmt: skip
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff }
body { max-width: 1040px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 2em } p { max-width: 50em }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(400px, 1fr)); gap: 1.5em; margin-top: 1em }
figure { margin: 0 } img { max-width: 100% } figcaption, .note { color: #666; font-size: 14px }
.table { max-height: none } li { font-size: 14px; max-width: 60em }
"""


@dataclass(frozen=True)
class Section:
    # The files of its figures are named after this.
    topic: str
    question: str
    answer: list[str]
    details: Sequence[str] = ()
    figures: Sequence[Figure] = ()
    tables: Sequence[PaperTable] = ()
    # This is a table for the HTML page.
    shown: pl.DataFrame | None = None


def write_report(view: StudyView, folder: Path) -> Path:
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    results, paper = results_table(distinct_cases(view)), Paper(folder)
    for name, table in {"results": results, **{name: view.table(name) for name in TABLES}}.items():
        if len(table):
            table = table.drop("^.*group_id$", "study", strict=False)
            (folder / "tables" / f"{name}.csv").write_text(to_csv(table), encoding="utf-8")
    audited = [
        Section("audit", QUESTION, search.sentences[:1], search.sentences[1:], shown=search.table)
        for search in audited_searches(view)
    ]
    opening = "" if audited else f'<p>{escape(TERMS)}</p><p class="note">{escape(progress_sentence(view))}</p>'
    body = "".join(_rendered(section, paper) for section in audited or _sections(view, results))
    paper.finish(f"Findings of {view.name}")
    page = folder / "report.html"
    page.write_text(
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(view.name)}: overtune findings</title>'
        f"<style>{TABLE_STYLE}{STYLE}</style><h1>Findings of {escape(view.name)}</h1>{opening}{body}</html>",
        encoding="utf-8",
    )
    return page


def _sections(view: StudyView, results: pl.DataFrame) -> Iterator[Section]:
    for one in findings(view):
        tables = list(filter(None, [finding_table(view, one)]))
        shown = overtuning_table(one.pooled) if one.is_about_overtuning else None
        yield Section(one.key, one.question, one.answer, one.details, figures_of(view, one), tables, shown)
    if rankings := [*optimizer_rankings(view), *arm_rankings(view)]:
        figures = list(map(ranks.critical_difference, rankings))
        contests = (
            view.table("friedman").filter(scope="all").drop_nulls("friedman_p").select("experiment", "resampling")
        )
        for contest in contests.rows():
            where = f" ({', '.join(contest)})" * (len(contests) > 1)
            figures += ranks.over_the_search(view, ranks.rank_curves(view, *contest), "all", where)
        yield Section("ranks", "How do the arms rank over datasets?", [r.sentence for r in rankings], figures=figures)
    if len(check := view.table("publication_check")):
        figures = overview.against_publication(view, check)
        yield Section("publication", "Do we reproduce the publication?", publication_sentences(check), figures=figures)
    yield Section("results", "All results", [], tables=list(study_tables(view)), shown=results)


def _rendered(section: Section, paper: Paper) -> str:
    """Add a section to the paper, and return it as HTML."""
    paper.start_section(section.question, answer := " ".join(section.answer))
    for table in section.tables:
        paper.add_table(table)
    items = "".join(f"<li>{escape(detail)}</li>" for detail in section.details)
    figures = "".join(_figure(figure, paper.add_figure(figure, section.topic)) for figure in section.figures)
    return (
        f"<h2>{escape(section.question)}</h2><p><b>{escape(answer)}</b></p><ul>{items}</ul>"
        f'{"" if section.shown is None else as_html(section.shown)}<div class="figures">{figures}</div>'
    )


def _figure(figure: Figure, svg: str) -> str:
    return (
        f'<figure><b>{escape(figure.title)}</b><img alt="{escape(figure.title)}" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'
        f"<figcaption>{escape(figure.caption)}</figcaption></figure>"
    )

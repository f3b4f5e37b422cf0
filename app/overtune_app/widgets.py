"""The pages' building blocks. Users' text reaches the page only escaped, never as Markdown."""

from collections.abc import Callable, Sequence
from html import escape
from typing import Any

import polars as pl
import streamlit as st

from overtune_app.audited import AuditedSearch
from overtune_app.figures.marks import Figure
from overtune_app.study_view import MAX_COLOURS
from overtune_app.tables import TABLE_STYLE, as_html, heading
from overtune_runner.core.errors import OvertuneError
from overtune_warehouse.output.findings import Finding
from overtune_warehouse.output.spreadsheets import to_csv

HIDDEN = ("^.*group_id$", "study", "position")
# A longer table is drawn as a grid, which draws only the rows in view.
MAX_ROWS_AS_TEXT = 1000
STYLE = (
    "<style>"
    + TABLE_STYLE
    + """
[data-testid="stMainBlockContainer"] { max-width: 1250px; padding: 3.5rem 2.5rem }
.prose { max-width: 56em; margin: 0; line-height: 1.55 }
.answer { max-width: 56em; margin: 0; line-height: 1.55; font-weight: 600 }
.details { max-width: 64em; margin: 0; font-size: 0.9rem }
.note { max-width: 64em; margin: 0; font-size: 0.85rem; opacity: 0.7 }
.figure-title { margin: 0; font-weight: 600 }
/* Its download would not guard against spreadsheet formulas, as ours does. */
[data-testid="stDataFrame"] [data-testid="stElementToolbar"] { display: none }
.st-key-unseen { display: none }
</style>"""
)


def prose(text: str, kind: str = "prose") -> None:
    st.html(f'<p class="{kind}">{escape(text)}</p>')


def note(text: str) -> None:
    prose(text, "note")


def choose[T](
    label: str, key: str, options: Sequence[T], default: T | None = None, title: Callable[[T], str] = str
) -> T:
    """Offer a selection that lives in the URL, and follows the visitor from page to page.

    If the link that opened the app names something that is not on offer, nothing is selected, and an OvertuneError
    ends the page. A selection that is merely remembered gives way to the default instead.
    """
    remembered: dict[str, str] = st.session_state.setdefault("selections", {})
    wanted = st.query_params.get(key, remembered.get(key))
    by_text = {str(option): option for option in options}
    is_unknown = _link_names_another(key, options)
    current = by_text.get(str(wanted), options[0] if default is None else default)

    def on_change() -> None:
        st.session_state["link"] = {}
        st.query_params[key] = str(st.session_state[f"choose-{key}"])

    st.session_state[f"choose-{key}"] = None if is_unknown else current
    st.selectbox(label, options, key=f"choose-{key}", format_func=title, on_change=on_change)
    if is_unknown:
        raise OvertuneError(f'{label} "{wanted}", which the link names, was not found. Choose another from the list.')
    st.session_state["link"].pop(key, None)
    remembered[key] = str(current)
    if st.query_params.get(key) != str(current):
        st.query_params[key] = str(current)
    return current


def narrow(rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """Offer a selection for the first column, and then for each further one that has more than one value."""
    offered = [
        column
        for column in columns
        if column == columns[0]
        or rows[column].n_unique() > 1
        or _link_names_another(column, rows[column][:1].to_list())
    ]
    # A selection that is left over from another study must not get into a link to this one.
    for column in set(columns).difference(offered).intersection(st.query_params):
        del st.query_params[column]
    for column, slot in zip(offered, st.columns(max(len(offered), 3)), strict=False):
        with slot:
            value = choose(column.capitalize(), column, rows[column].unique(maintain_order=True).to_list())
        rows = rows.filter(pl.col(column) == value)
    return rows


def _link_names_another(key: str, options: Sequence[object]) -> bool:
    """Return whether the URL still asks for what the visitor's link asked for, and that is none of the options."""
    link: dict[str, str] = st.session_state.setdefault("link", st.query_params.to_dict())
    return key in link and link[key] == st.query_params.get(key) and link[key] not in map(str, options)


def some_arms(groups: pl.DataFrame) -> pl.DataFrame:
    """Return all groups if colours can tell them apart, and otherwise the first with one that the visitor picks."""
    if len(groups) <= MAX_COLOURS:
        return groups
    first, *others = groups["arm"]
    with st.columns(3)[0]:
        return groups.filter(pl.col("arm").is_in([first, choose("Beside the first arm, show", "shown", others)]))


def show_figures(figures: Sequence[Figure], per_row: int = 2) -> None:
    for start in range(0, len(figures), per_row):
        for figure, slot in zip(figures[start : start + per_row], st.columns(per_row, gap="medium"), strict=False):
            with slot, st.container(gap="xsmall"):
                prose(figure.title, "figure-title")
                # An axis title would otherwise touch the edge.
                figure.chart.padding = {"left": 6, "right": 6, "top": 2, "bottom": 6}
                st.altair_chart(figure.chart, width="stretch")
                if figure.caption:
                    note(figure.caption)


def preload_tables() -> None:
    """While the visitor reads the first page. The first table costs the server and the browser half a second."""
    if not st.session_state.get("preloaded"):
        with st.container(key="unseen"):
            st.dataframe(pl.DataFrame({"unseen": [0]}))
        st.session_state["preloaded"] = True


def show_finding(finding: Finding) -> None:
    prose(" ".join(finding.answer), "answer")
    show_details(finding)


def show_details(finding: Finding) -> None:
    if finding.details:
        st.html(f'<ul class="details">{"".join(f"<li>{escape(detail)}</li>" for detail in finding.details)}</ul>')


def show_verdict(search: AuditedSearch) -> None:
    opening, *others = search.sentences
    prose(opening)
    left, right = st.columns(2, gap="large")
    with left:
        show_table(search.table, f"verdict-{search.run_id}")
    with right:
        for sentence in others:
            prose(sentence)


def show_table(rows: pl.DataFrame, name: str, verbatim: bool = False) -> None:
    """Show a table, and offer that same table as CSV. A `verbatim` one keeps its names and all its digits."""
    rows = rows if verbatim else rows.drop(*HIDDEN, strict=False).rename(heading)
    if verbatim or len(rows) > MAX_ROWS_AS_TEXT:
        digits = dict.fromkeys(
            rows.select(pl.selectors.float()).columns,
            st.column_config.NumberColumn(format="%.10g" if verbatim else "%.4g"),
        )
        st.dataframe(rows, hide_index=True, placeholder="", column_config=digits)
    else:
        st.html(as_html(rows))
    options: dict[str, Any] = {
        "key": f"download-{name}",
        "on_click": "ignore",
        "type": "tertiary",
        "icon": ":material/download:",
    }
    st.download_button("Download CSV", lambda: to_csv(rows), f"{name}.csv", "text/csv", **options)

"""The script that Streamlit runs. Its one argument is the store."""

import sys
from collections.abc import Callable
from functools import partial

import streamlit as st

from overtune_app.screens import (
    dataset,
    explanations,
    findings,
    optimizers,
    publication,
    ranks,
    remedies,
    resampling,
    run,
    sql,
    status,
)
from overtune_app.study_view import StudyView, study_names
from overtune_app.widgets import STYLE, choose, preload_tables, prose
from overtune_runner.core.errors import OvertuneError
from overtune_runner.storage.store import Store
from overtune_warehouse.reading import WAREHOUSE_KEY, Warehouse

# Address, title, content, and whether it has anything to show before the first result.
PAGES: list[tuple[str, str, Callable[[StudyView], None], bool]] = [
    ("findings", "Findings", findings.show, False),
    ("dataset", "One dataset", dataset.show, False),
    ("ranks", "All datasets", ranks.show, False),
    ("resampling", "Validation size and CV", resampling.show, False),
    ("optimizers", "Optimizers", optimizers.show, False),
    ("explanations", "Explanations", explanations.show, False),
    ("remedies", "Remedies", remedies.show, False),
    ("publication", "Against the publication", publication.show, False),
    ("run", "One run", run.show, True),
    ("status", "Progress and failures", status.show, True),
    ("sql", "SQL", sql.show, True),
]
POLL_SECONDS = 10
NOTHING_YET = "No run of this study has a result yet. The page Progress and failures says what is missing."
UNTESTED = "No run of this study has a test score, which this page needs. The page One run shows the trials."


@st.cache_resource
def open_store() -> Store:
    return Store(sys.argv[1], patience=3)


@st.cache_resource(max_entries=1, show_spinner="Opening the warehouse")
def open_warehouse(version: str | None) -> Warehouse:
    return Warehouse(open_store())


def stored_version() -> str | None:
    try:
        return open_store().version(WAREHOUSE_KEY)
    except OvertuneError:  # Opening the warehouse meets the same error, and shows it.
        return None


@st.fragment(run_every=POLL_SECONDS)
def follow_rebuilds(shown: str | None) -> None:
    if stored_version() not in (shown, None):
        st.rerun()


def show_page(title: str, content: Callable[[StudyView], None], works_empty: bool) -> None:
    st.title(title, anchor=False)
    version = stored_version()
    try:
        warehouse = open_warehouse(version)
    except OvertuneError as error:
        prose(str(error).replace("`", ""))
    else:
        if not warehouse.is_current:
            prose("Another release of overtune built this warehouse. Run overtune build to bring it up to date.")
        else:
            with st.sidebar:
                view = StudyView(warehouse, choose("Study", "study", study_names(warehouse)))
            if works_empty or len(view.summary):
                content(view)
            else:
                prose(UNTESTED if view.totals["done"] else NOTHING_YET)
    follow_rebuilds(version)
    preload_tables()


st.set_page_config(page_title="overtune", layout="wide")
st.html(STYLE)
st.navigation(
    [
        st.Page(partial(show_page, title, content, works_empty), title=title, url_path=path, default=path == "findings")
        for path, title, content, works_empty in PAGES
    ]
).run()

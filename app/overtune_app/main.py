"""The script that Streamlit runs. Its arguments are the store, the usable cores, and `build` or `no-build`."""

import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from overtune_app.audited import audited_searches
from overtune_app.following import Follower
from overtune_app.screens import (
    compare,
    dataset,
    explanations,
    findings,
    optimizers,
    overtuning,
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
from overtune_warehouse.keeping import current_build
from overtune_warehouse.output.wording import count
from overtune_warehouse.reading import Warehouse


def has_test_scores(view: StudyView) -> bool:
    return len(view.summary) > 0


def has_findings(view: StudyView) -> bool:
    return has_test_scores(view) or bool(audited_searches(view))


class Page(NamedTuple):
    path: str
    title: str
    show: Callable[[StudyView], None]
    # This tells whether a study has what the page needs. It is None for a page that suits every study.
    suits: Callable[[StudyView], bool] | None = has_test_scores


PAGES = {
    "Results": [
        Page("findings", "Findings", findings.show, has_findings),
        Page("overtuning", "Overtuning", overtuning.show),
        Page("dataset", "One dataset", dataset.show),
        Page("ranks", "All datasets", ranks.show),
        Page("explanations", "Explanations", explanations.show),
    ],
    "Comparisons": [
        Page("compare", "Compare two arms", compare.show),
        Page("optimizers", "Optimizers", optimizers.show),
        Page("remedies", "Remedies", remedies.show),
        Page("resampling", "Validation size and CV", resampling.show),
        Page("publication", "Against the publication", publication.show),
    ],
    "Runs and data": [
        Page("run", "One run", run.show, None),
        Page("status", "Progress and failures", status.show, None),
        Page("sql", "SQL", sql.show, None),
    ],
}
POLL_SECONDS = 10
NOTHING_YET = "No run of this study has a result yet. The page Progress and failures says what is missing."
UNTESTED = "No run of this study has a test score, which this page needs. The page One run shows the trials."
BUILT_RUNS = "SELECT study, count(DISTINCT run_id) FROM runs GROUP BY study"


@st.cache_resource
def open_store() -> Store:
    return Store(sys.argv[1], patience=3)


@st.cache_resource
def start_follower() -> Follower:
    return Follower(open_store(), cores=int(sys.argv[2]), builds=sys.argv[3] == "build").start()


@st.cache_resource(max_entries=1, show_spinner="Opening the warehouse")
def open_warehouse(version: str | None) -> Warehouse:
    return Warehouse(open_store())


def stored_version() -> str | None:
    try:
        return build.version if (build := current_build(open_store())) else None
    except OvertuneError:  # Opening the warehouse meets the same error, and shows it.
        return None


@st.fragment(run_every=POLL_SECONDS)
def follow_store(shown: str | None, warehouse: Warehouse | None) -> None:
    """Draw the page again after a build, and say so if the last build lags behind the store."""
    (follower := start_follower()).ask()
    if stored_version() not in (shown, None):
        st.rerun()
    said = []
    if problem := follower.problem:
        last = ", so it shows the last build" if warehouse else ""
        said.append(f"The app cannot bring the warehouse up to date{last}. {problem.replace('`', '')}")
    if stored_runs := follower.stored_runs:
        built = dict(warehouse.query(BUILT_RUNS).rows()) if warehouse else {}
        said += [
            f"The store holds {stored:,} of {count(planned, 'run')} of {study}, of which {built.get(study, 0):,} "
            "can be shown until the next build."
            for study, (stored, planned) in stored_runs.items()
            if stored > built.get(study, 0)
        ]
    if said:
        prose(" ".join(said))


def current_warehouse(version: str | None) -> Warehouse:
    """Return the warehouse, or raise an error that tells the visitor why there is none to show."""
    builds, store = start_follower().builds, open_store()
    if builds and version is None and current_build(store) is None:
        raise OvertuneError(f"{store} has no warehouse yet. The app builds it as soon as a study is there.")
    if not (warehouse := open_warehouse(version)).is_current:
        remedy = "The app is building it again." if builds else "Run overtune build to bring it up to date."
        raise OvertuneError(f"Another release of overtune built this warehouse. {remedy}")
    return warehouse


def show_page(page: Page) -> None:
    st.title(page.title, anchor=False)
    lag, version, warehouse = st.container(), stored_version(), None
    try:
        warehouse = current_warehouse(version)
        with st.sidebar:
            view = StudyView(warehouse, choose("Study", "study", study_names(warehouse)))
        if page.suits is None or page.suits(view):
            page.show(view)
        else:
            prose(UNTESTED if view.totals["done"] else NOTHING_YET)
    except OvertuneError as error:
        prose(str(error).replace("`", ""))
    with lag:
        follow_store(version, warehouse)
    preload_tables()


def link(page: Page) -> StreamlitPage:
    return st.Page(partial(show_page, page), title=page.title, url_path=page.path, default=page.path == "findings")


st.set_page_config(page_title="overtune", layout="wide")
st.html(STYLE)
st.navigation({group: list(map(link, pages)) for group, pages in PAGES.items()}, expanded=True).run()

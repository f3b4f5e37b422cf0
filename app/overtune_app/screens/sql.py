"""Queries of the visitor's own."""

import polars as pl
import streamlit as st

from overtune_app.sandbox import MAX_SECONDS, run_query
from overtune_app.sandbox_child import MAX_ROWS
from overtune_app.study_view import StudyView
from overtune_app.widgets import choose, note, prose, show_table
from overtune_runner.core.errors import OvertuneError
from overtune_warehouse.keeping import current_build, warehouse_file
from overtune_warehouse.reading import SCHEMA_QUERY

EXAMPLES = {
    "Selected MOE by optimizer": """\
SELECT experiment, dataset, resampling, optimizer, metric,
       round(selected_moe, 4) AS moe, round(selected_moe_se, 4) AS se, adaptive
FROM summary
ORDER BY experiment, dataset, resampling, optimizer""",
    "Which learners win": """\
SELECT learner, count(*) AS wins, median(selected_moe) AS median_moe
FROM runs JOIN trials USING (run_id)
WHERE iteration = runs.incumbent AND metric = 'accuracy'
GROUP BY learner
ORDER BY wins DESC""",
    "The most overtuned runs": """\
SELECT dataset, optimizer, repetition, overtuning, relative_overtuning, run_id
FROM runs
ORDER BY relative_overtuning DESC NULLS LAST
LIMIT 20""",
    "Inside the winners' configurations": """\
SELECT config ->> 'scaler' AS scaler, count(*) AS wins
FROM runs JOIN trials USING (run_id)
WHERE iteration = runs.incumbent
GROUP BY scaler
ORDER BY wins DESC""",
}


def show(view: StudyView) -> None:
    query = _edit_query()
    note(
        f"One SELECT in DuckDB's SQL, over every study in the store: "
        f"at most {MAX_SECONDS:g} s, 1 GB and {MAX_ROWS:,} rows."
    )
    result = st.container()

    st.subheader("Schema")
    schema = view.warehouse.query(SCHEMA_QUERY)
    with st.columns(3)[0]:
        columns = schema.filter(table=choose("Table", "table", schema["table"].unique().sort().to_list(), "summary"))
    prose(columns["table_comment"][0].replace("`", ""))
    meanings = columns["comment"].str.replace_all("`", "")
    show_table(columns.select(Column="column", Type="type", Meaning=meanings), "schema")

    with result:
        answer = _answer(view, query)
        if st.session_state["draft"] != query:
            prose("The text has changed since this result. Press Run to run it.")
        if isinstance(answer, OvertuneError):
            st.error("The query gave no result.")
            st.code(str(answer), None, wrap_lines=True)
        else:
            if len(answer) > MAX_ROWS:
                note(f"These are the first {MAX_ROWS:,} rows.")
            show_table(answer.head(MAX_ROWS), "query", verbatim=True)


def _edit_query() -> str:
    """Show the editor, and return the query that was last run. That query is part of the URL, and the draft is not."""
    state = st.session_state

    def run_draft() -> None:
        state["last-run"] = st.query_params["query"] = state["draft"]
        state.pop("answer", None)

    def run_example() -> None:
        if example := state["example"]:
            state["draft"], state["example"] = EXAMPLES[example], None
            run_draft()

    query: str = st.query_params.get("query", state.get("last-run", next(iter(EXAMPLES.values()))))
    # The editor is written to only for a new link, as writing to it would wipe what the visitor is typing.
    if query != state.get("last-run"):
        state["last-run"] = state["draft"] = query
    if st.query_params.get("query") != query:
        st.query_params["query"] = query
    with st.columns(3)[0]:
        st.selectbox("Example", list(EXAMPLES), None, key="example", on_change=run_example)
    st.text_area("Query", key="draft", height=150, persist_state="session")
    st.button("Run", type="primary", on_click=run_draft, shortcut="Ctrl+Enter")
    return query


def _answer(view: StudyView, query: str) -> pl.DataFrame | OvertuneError:
    """Return the query's rows or its error. It runs again only after Run or a new build, and not for a look-up."""
    asked = query, current_build(view.warehouse.store)
    if st.session_state.get("answer", [None])[0] != asked:
        try:
            st.session_state["answer"] = asked, run_query(warehouse_file(view.warehouse.store), query)
        except OvertuneError as error:
            st.session_state["answer"] = asked, error
    answer: pl.DataFrame | OvertuneError = st.session_state["answer"][1]
    return answer

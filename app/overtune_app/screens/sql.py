"""Queries of the visitor's own."""

import streamlit as st

from overtune_app.sandbox import MAX_SECONDS, run_query
from overtune_app.sandbox_child import MAX_ROWS
from overtune_app.study_view import StudyView
from overtune_app.widgets import choose, note, prose, show_table
from overtune_runner.core.errors import OvertuneError
from overtune_warehouse.reading import SCHEMA_QUERY, warehouse_file

EXAMPLES = {
    "Selected MOE by optimizer": """\
SELECT experiment, dataset, resampling, optimizer, metric, test_loss, selected_moe, selected_moe_se, adaptive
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
    def use_example() -> None:
        if example := st.session_state.example:
            st.query_params["query"] = EXAMPLES[example]

    def use_typed() -> None:
        st.query_params["query"] = st.session_state.typed

    with st.columns(3)[0]:
        st.selectbox("Example", list(EXAMPLES), None, key="example", on_change=use_example)
    st.session_state.typed = query = st.query_params.get("query", next(iter(EXAMPLES.values())))
    with st.form("query", border=False):
        st.text_area("Query", key="typed", height=150)
        st.form_submit_button("Run", type="primary", on_click=use_typed)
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
    show_table(columns.select("column", "type", meaning=columns["comment"].str.replace_all("`", "")), "schema")

    with result:
        try:
            answer = run_query(warehouse_file(view.warehouse.store), query)
        except OvertuneError as error:
            st.error("The query gave no result.")
            st.code(str(error), None, wrap_lines=True)
        else:
            if len(answer) > MAX_ROWS:
                note(f"These are the first {MAX_ROWS:,} rows.")
            show_table(answer.head(MAX_ROWS), "query", verbatim=True)

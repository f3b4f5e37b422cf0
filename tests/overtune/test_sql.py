"""Any query gives rows, in the terminal and on the SQL page."""

import json

import pytest

from benchmarks.synthetic import fill_store
from overtune_app.sandbox import run_query
from overtune_runner.storage.store import Store
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.output.spreadsheets import to_csv
from support import in_process, study_of

QUERIES = {
    "FROM runs r JOIN trials t ON r.run_id = t.run_id": 15,
    "SELECT 1 AS a, 2 AS A, 3 AS a_1, INTERVAL 14 MONTH, [INTERVAL 1 DAY], {'a': 'x'::BLOB}, (1, 2), NULL": 1,
    "SELECT 'é;' AS \"ü\"; -- a comment": 1,
    "FROM test_all_types()": 3,
    "PIVOT runs ON optimizer USING avg(test_loss) GROUP BY dataset": 1,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    store = Store((folder := tmp_path_factory.mktemp("sql")) / "results")
    fill_store(store, study_of(datasets=[31], iterations=5))
    build_warehouse(store)
    return folder


@pytest.mark.parametrize(("query", "n_rows"), QUERIES.items())
def test_a_query_gives_its_rows_in_every_form(query, n_rows, folder):
    assert len(json.loads(in_process("sql", query, "--format", "json", cwd=folder))) == n_rows
    for form in ("table", "csv"):
        assert in_process("sql", query, "--format", form, cwd=folder).count("\n") > n_rows
    rows = run_query(folder / "results/warehouse.duckdb", query)
    assert len(rows.to_pandas()) == n_rows and to_csv(rows)


def test_values_keep_their_meaning_and_their_order(folder):
    query = "SELECT n AS a, n / 2 AS a, INTERVAL (n) DAY AS span, [n] AS list FROM range(2) t(n) ORDER BY n DESC"
    assert json.loads(in_process("sql", query, "--format", "json", cwd=folder)) == [
        {"a": 1, "a_1": 0.5, "span": "1 day", "list": [1]},
        {"a": 0, "a_1": 0.0, "span": "00:00:00", "list": [0]},
    ]

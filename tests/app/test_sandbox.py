import psutil
import pytest

from benchmarks.synthetic import fill_store
from overtune_app.sandbox import run_query
from overtune_app.screens.sql import EXAMPLES
from overtune_runner.core.errors import OvertuneError
from overtune_runner.storage.store import Store
from overtune_warehouse.build.warehouse import build_warehouse
from support import study_of

pytestmark = pytest.mark.xdist_group("sandbox")


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    fill_store(Store(folder), study_of(datasets=[31], iterations=10))
    build_warehouse(Store(folder))
    (folder / "private.csv").write_text("secret\nhunter2\n")
    return folder / "warehouse.duckdb"


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_gives_rows(warehouse, name):
    assert len(run_query(warehouse, EXAMPLES[name]))


def test_rows_are_limited(warehouse):
    answer = run_query(warehouse, "FROM range(1000000000); -- a comment")
    assert len(answer) == 10_001
    in_parts = " UNION ALL ".join(f"SELECT {n} FROM trials GROUP BY iteration % 3" for n in range(4))
    assert len(run_query(warehouse, in_parts)) == 12


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT 1; SELECT 2", "exactly one SELECT"),
        ("SET enable_external_access = true", "exactly one SELECT"),
        ("COPY runs TO '{folder}/leak.csv'", "exactly one SELECT"),
        ("FROM '{folder}/private.csv'", "disabled"),
        ("FROM read_text('{folder}/private.csv')", "disabled"),
        ("FROM glob('{folder}/*')", "disabled"),
        ("FROM read_csv('http://127.0.0.1:{port}/x.csv')", "disabled|httpfs"),
        ("SELECT repeat('x', 5000) FROM range(9000)", "over 20 MB"),
        ("SELECT len(repeat(i::VARCHAR, 2000000000)) FROM range(3) t(i)", "(?i)memory"),
        ("SELECT nothing FROM runs", "nothing"),
    ],
)
def test_a_query_is_refused_with_its_reason(warehouse, query, words, free_port):
    with pytest.raises(OvertuneError, match=words) as error:
        run_query(warehouse, query.format(folder=warehouse.parent, port=free_port()))
    assert "hunter2" not in str(error.value) and "Traceback" not in str(error.value)
    assert not (warehouse.parent / "leak.csv").exists()


def test_an_endless_query_is_killed(warehouse):
    with pytest.raises(OvertuneError, match="stopped after 2 s"):
        run_query(warehouse, "SELECT max(hash(i)) FROM range(10000000000000) t(i)", seconds=2)
    assert not [child for child in psutil.Process().children() if "overtune_app.sandbox_child" in child.cmdline()]

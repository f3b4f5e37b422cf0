"""The docs stay true: their SQL runs, their study parses, their links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from benchmarks.synthetic import fill_store
from overtune_runner.storage.store import Store
from overtune_runner.study.reading import read_study
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.reading import SCHEMA_QUERY, Warehouse
from support import ROOT, messy_frame, overtune, study_of

pytestmark = pytest.mark.xdist_group("docs")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    fill_store(store, study_of(datasets=[1590], iterations=5))
    build_warehouse(store)
    return Warehouse(store)


def test_the_schema_page_is_made_from_the_warehouses_comments(warehouse):
    text = "# Warehouse schema\n\nGenerated from the warehouse's own comments. "
    text += "In a table of groups, a measure is a mean over repetitions.\n"
    for (table, comment), columns in warehouse.query(SCHEMA_QUERY).group_by(
        "table", "table_comment", maintain_order=True
    ):
        text += f"\n## {table}\n\n{comment}\n\n| Column | Type | Meaning |\n|---|---|---|\n"
        text += "".join(f"| `{row[2]}` | {row[3]} | {row[4]} |\n" for row in columns.rows())
    if os.environ.get("UPDATE_DOCS"):
        (ROOT / "docs/schema.md").write_text(text)
    assert (ROOT / "docs/schema.md").read_text() == text


def test_the_sql_gives_rows(warehouse):
    queries = blocks("docs/results.md", "sql")
    assert queries and all(len(warehouse.query(query)) for query in queries)


def test_the_example_study_and_the_shipped_ones_are_valid(tmp_path):
    (tmp_path / "example.yaml").write_text(blocks("docs/studies.md", "yaml")[0])
    names = [read_study(path).name for path in (tmp_path / "example.yaml", *sorted(ROOT.glob("studies/*.yaml")))]
    assert names == [
        "credit",
        "full",
        "held-out",
        "luck",
        "luck-check",
        "which-optimizer",
        "quickstart",
        "what-helps",
        "reproduce",
    ]
    assert [read_study(path).name for path in sorted(ROOT.glob("studies/long/*.yaml"))] == [
        "optimizers",
        "remedies",
        "thesis",
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.slow
def test_the_commands_and_the_python_run_in_the_order_of_the_manual(tmp_path):
    """The cluster's are run by the cluster tests, and serving the app by the browser tests."""
    for folder in ("studies", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for seed, name in enumerate(("churn.csv", "new-customers.csv")):
        messy_frame("binary", seed=seed).rename({"y": "churned"}).write_csv(tmp_path / name)
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 2, 4]}).fit(*load_digits(return_X_y=True))
    pd.DataFrame(search.cv_results_).to_csv(tmp_path / "cv_results.csv")
    order = re.findall(r"\]\((docs/\w+\.md)\)", (ROOT / "README.md").read_text().partition("## Docs")[2])
    assert {ROOT / page for page in order} == set(PAGES[1:])
    ran = 0
    for page in ["README.md", *(page for page in dict.fromkeys(order) if page != "docs/cluster.md")]:
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
            if language == "python":
                subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
            for line in code.splitlines() if language == "sh" else ():
                program, *arguments = shlex.split(line.removeprefix("uv run "), comments=True)
                if program == "overtune" and arguments[0] != "app":
                    # One repetition of each study is enough to show that it runs.
                    overtune(*arguments, *["--repetitions", 1] * (arguments[0] == "run"), cwd=tmp_path)
                    ran += 1
    assert ran >= 10

"""The docs stay true: their examples run on a fresh clone, and their links, paths and names lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pkgutil import resolve_name

import pytest

import overtune as package
from benchmarks.synthetic import fill_store
from overtune_runner.storage.store import Store
from overtune_runner.study.reading import read_study
from overtune_warehouse.build.warehouse import build_warehouse
from overtune_warehouse.reading import SCHEMA_QUERY, Warehouse
from support import ROOT, compiled, overtune, study_of

pytestmark = pytest.mark.xdist_group("docs")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PUBLIC_NAMES = {*package.__all__, "__version__"}
CLUSTER_PAGE = "docs/cluster.md"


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
    # LCBench's study needs the user's copy of its data, and has a test of its own.
    shipped = set(ROOT.glob("studies/*.yaml")) - {ROOT / "studies/lcbench.yaml"}
    names = [read_study(path).name for path in (tmp_path / "example.yaml", *sorted(shipped))]
    assert names == [
        "credit",
        "boosting",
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


def test_the_api_page_has_a_heading_for_every_public_name_and_no_other():
    headings = re.findall(r"^## (.*)", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", " ".join(headings))) == PUBLIC_NAMES


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_name_in_the_package_exists(page):
    text = page.read_text()
    imported = re.findall(r"\w+", " ".join(re.findall(r"^from overtune import (.*)", text, re.MULTILINE)))
    assert set(imported) <= PUBLIC_NAMES
    for name in re.findall(r"(?<![\w./-])overtune\.(\w+(?:\.\w+)*)", text):
        # Anything but a public name has to be a module, such as the one that a saved model names.
        assert name.partition(".")[0] in PUBLIC_NAMES or find_spec(f"overtune.{name}"), name
        resolve_name(f"overtune.{name}")


def test_the_paths_on_the_development_page_exist():
    text = re.sub(r"Create `\S+`", "", (ROOT / "docs/development.md").read_text())
    folders = (ROOT, ROOT / "runner/overtune_runner", ROOT / "warehouse/overtune_warehouse")
    paths = re.findall(r"`([\w.]+/[\w./]*)`", text)
    assert paths and [path for path in paths if not any((folder / path).exists() for folder in folders)] == []


def commands(code):
    return [shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines() if line]


def test_the_cluster_commands_name_only_files_that_the_clone_has_or_that_they_make():
    """The cluster tests run the steps themselves."""
    made = set()
    for words in commands("".join(blocks(CLUSTER_PAGE, "sh"))):
        if words[:2] == ["overtune", "init"]:
            made.add(words[2])
        if words[0] == "k8s/configure.sh":
            made.add(f"k8s/overlays/{words[1]}/secret.env")
        for path in re.findall(r"\b(?:k8s|argo|images|studies)/[\w./-]+|[\w/]+\.yaml", " ".join(words)):
            assert path in made or (ROOT / path).exists(), path


def test_the_readmes_cluster_commands_are_those_of_the_cluster_page():
    (shown,) = (commands(code) for code in blocks("README.md", "sh") if "argo submit" in code)
    full = commands(blocks(CLUSTER_PAGE, "sh")[0])
    # The page installs Argo first, and adds options to the submission.
    assert shown == [words[: len(own)] for own, words in zip(shown, full[1:], strict=False)]


@pytest.mark.slow
def test_the_commands_and_the_python_run_as_typed_on_a_clone_in_the_order_of_the_manual(tmp_path):
    """The cluster tests cover the cluster's commands, and the browser tests cover serving the app."""
    for folder in ("studies", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    order = re.findall(r"\]\((docs/\w+\.md)\)", (ROOT / "README.md").read_text().partition("## Docs")[2])
    assert {ROOT / page for page in order} == set(PAGES[1:])
    left_out = []
    for page in ["README.md", *(page for page in dict.fromkeys(order) if page != CLUSTER_PAGE)]:
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
            if language == "python":
                subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
            for program, *arguments in commands(code.replace("uv run ", "")) if language == "sh" else ():
                if program == "overtune" and arguments != ["app"]:
                    overtune(*arguments, cwd=tmp_path)
                else:
                    left_out.append(program)
    assert (
        "Overtuned" in compiled(tmp_path / "paper")
        and (tmp_path / "paper/figures/overtuning--relative-overtuning.pdf").exists()
    )
    assert left_out == ["overtune", "pytest", "docker", "k8s/configure.sh", "kubectl", "argo"]

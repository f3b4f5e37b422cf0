"""The SQL models: one SELECT per file, named after what it makes. Its first comment describes it."""

import re
from functools import cache
from importlib.resources import files
from itertools import takewhile
from pathlib import Path

from overtune_runner.core.ids import digest
from overtune_runner.core.metrics import STORED_METRICS

FOLDER = Path(__file__).parent


@cache
def _files() -> dict[str, Path]:
    return {file.stem: file for file in FOLDER.glob("*/*.sql")}


def select(name: str) -> str:
    return _files()[name].read_text(encoding="utf-8")


def names(kind: str) -> list[str]:
    return sorted(name for name, file in _files().items() if file.parent.name == kind)


def descriptions() -> dict[str, str]:
    leading = {name: takewhile(lambda line: line.startswith("--"), select(name).splitlines()) for name in _files()}
    return {name: " ".join(line.removeprefix("--").strip() for line in lines) for name, lines in leading.items()}


@cache
def fingerprint() -> str:
    """Return a hash of all that shapes the tables, so that a release never extends a warehouse of another shape."""
    package = FOLDER.parent
    sources = [
        *package.glob("build/*.py"),
        *package.glob("statistics/*.py"),
        files("overtune_runner.core") / "incumbents.py",
    ]
    code = {file.name: _without_prose(file.read_text(encoding="utf-8")) for file in sources}
    queries = {name: re.sub(r"--.*", "", select(name)).split() for name in _files()}
    # The descriptions are stored in the warehouse as its comments.
    stored_text = [
        descriptions(),
        *((FOLDER / name).read_text(encoding="utf-8") for name in ("glossary.yaml", "macros.sql")),
    ]
    return digest(
        code, queries, stored_text, {name: (m.title, m.higher_is_better) for name, m in STORED_METRICS.items()}
    )


def _without_prose(source: str) -> list[str]:
    """Return the words of the code without its docstrings and comment lines, alike under every version of Python."""
    return re.sub(r'''(?ms)^ *#[^\n]*|(?:\A|(?<=:\n)) *""".*?"""''', "", source).split()

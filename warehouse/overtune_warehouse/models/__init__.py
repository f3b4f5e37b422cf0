"""The SQL models: one SELECT per file, named after what it makes. Its first comment describes it."""

import hashlib
from functools import cache
from itertools import takewhile
from pathlib import Path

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
    """Changes with anything that shapes the warehouse, so that a release never extends another's file."""
    sha = hashlib.sha256()
    for file in sorted(FOLDER.parent.rglob("*")):
        if file.suffix in (".sql", ".py", ".yaml"):
            sha.update(file.read_bytes())
    return sha.hexdigest()[:16]

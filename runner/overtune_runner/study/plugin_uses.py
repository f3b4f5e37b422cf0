"""Finds what a plug-in depends on, without running it: local modules, declared data files and installed packages."""

import ast
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from overtune_runner.core.ids import digest, file_hash

DECLARATION = "DATA_FILES"
# Every run depends on these. As for built-in runs, their versions are recorded in the trace and are not part of its id.
COMMON = {"overtune", "overtune_runner", "overtune_warehouse", "overtune_app", "sklearn", "smac", "ConfigSpace",
          "numpy", "scipy", "numba", "optuna"}  # fmt: skip
# The folders that loading plug-ins has added to sys.path, the latest first.
PLUGIN_FOLDERS: list[str] = []


def uses_of(source: bytes, folder: Path, required: bool = True) -> dict[str, str]:
    """Return a plug-in's dependencies, with a hash for each module or file and a version for each package.

    A missing file is an error if `required`.
    """
    uses: dict[str, str] = {}
    waiting, seen = [(source, folder)], {*COMMON, *sys.stdlib_module_names}
    while waiting:
        code, home = waiting.pop()
        try:
            tree = ast.parse(code)
        except SyntaxError, ValueError:  # Loading the plug-in reports the error with its line.
            continue
        for name in _declared_files(tree):
            if (file := home / Path(name).expanduser()).is_file():
                uses[f"file {name}"] = file_hash(file)
            elif required:
                raise ValueError(f"{DECLARATION} lists {file}, which is not a file.")
        for name in sorted(set(_imported_names(tree)) - seen):
            seen.add(name)
            if files := _local_files(name, folder):
                uses[f"module {name}"] = digest(list(map(file_hash, files)))
                waiting += [(file.read_bytes(), file.parent) for file in files]
            else:
                uses |= {f"package {package}": metadata.version(package) for package in _packages().get(name, [])}
    return dict(sorted(uses.items()))


def is_local(file: str) -> bool:
    """Return whether a module's file is the user's own, and not part of Python or of an installed package."""
    installed = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return not any(Path(file).resolve().is_relative_to(Path(folder).resolve()) for folder in installed)


def _local_files(name: str, folder: Path) -> list[Path]:
    # The import system's own answer would be a module of another plug-in, if this process has loaded one.
    spec = PathFinder.find_spec(name, [*(place for place in sys.path if place not in PLUGIN_FOLDERS), str(folder)])
    spec = spec or find_spec(name)
    places = list(spec.submodule_search_locations or filter(None, [spec.origin])) if spec else []
    local = [Path(place) for place in places if is_local(place)]
    return sorted(file for place in local for file in (place.rglob("*.py") if place.is_dir() else [place]))


def _imported_names(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _declared_files(tree: ast.Module) -> Iterator[str]:
    for node in tree.body:
        targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
        if any(isinstance(target, ast.Name) and target.id == DECLARATION for target in targets):
            items = getattr(getattr(node, "value", None), "elts", [None])
            if not all(isinstance(item, ast.Constant) and isinstance(item.value, str) for item in items):
                raise ValueError(f'{DECLARATION} must be a list of plain strings, such as ["table.csv"].')
            yield from (item.value for item in items)


@cache
def _packages() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())

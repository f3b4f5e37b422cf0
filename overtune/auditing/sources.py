"""Detect which tool wrote a path or a database address, and read its searches."""

from pathlib import Path

from overtune.auditing.from_optuna import JOURNAL_START, SQLITE_START, read_optuna
from overtune.auditing.from_smac import HISTORY, read_smac
from overtune.auditing.from_tables import read_table
from overtune.auditing.recording import SUFFIX, read_recording
from overtune.auditing.searches import MAX_TRIALS, Hints, Search
from overtune_runner.core.errors import OvertuneError

PICKLE_START, PICKLE_SUFFIXES = b"\x80", (".pkl", ".pickle", ".joblib")


def read_searches(source: str, hints: Hints) -> list[Search]:
    searches = _read(source, hints)
    if not searches:
        raise OvertuneError(f"it holds no search: no {HISTORY}, Optuna study or recorded trial.")
    return [checked(search, hints) for search in searches]


def checked(search: Search, hints: Hints) -> Search:
    if len(search.trials) > MAX_TRIALS:
        raise OvertuneError(f"it has {len(search.trials):,} trials, and the limit is {MAX_TRIALS:,}.")
    if hints.direction not in (None, search.direction):
        raise OvertuneError(f"--direction is {hints.direction}, but {search.tool} has it as {search.direction}.")
    if search.metric and hints.metric not in (None, search.metric):
        raise OvertuneError(f"--metric is {hints.metric}, but the scores are {search.metric}.")
    return search


def _read(source: str, hints: Hints) -> list[Search]:
    if "://" in source and not source.startswith("sqlite:///"):
        return read_optuna(source, hints)
    path = Path(source.removeprefix("sqlite:///"))
    try:
        if path.is_dir():
            if next(path.glob(f"*{SUFFIX}"), None):
                return [read_recording(path)]
            named = {str(f.parent.resolve().relative_to(path.resolve().parent)): f for f in sorted(path.rglob(HISTORY))}
            return [read_smac(file, name, hints) for name, file in named.items()]
        with path.open("rb") as file:
            start = file.read(len(SQLITE_START))
    except OSError as error:
        raise OvertuneError(f"cannot read it: {error.strerror}.") from None
    if start.startswith(PICKLE_START) or path.suffix.lower() in PICKLE_SUFFIXES:
        raise OvertuneError(
            "it is a pickle, and opening one can run any code. Where you trust it, save its trials as a table: "
            "pandas.DataFrame(search.cv_results_).to_csv('trials.csv')"
        )
    if start.startswith((SQLITE_START, JOURNAL_START)):
        return read_optuna(path, hints)
    return [read_smac(path, path.resolve().parent.name, hints) if path.name == HISTORY else read_table(path, hints)]

"""Read a search from a saved `cv_results_`, or from any table with one row per trial."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

import polars as pl

from overtune.auditing.many_runs import refuse_many_runs
from overtune.auditing.searches import Direction, ForeignTrial, Hints, Search, finite
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.metrics import METRICS, metric_named
from overtune_runner.core.trial import Status
from overtune_runner.data.cell_types import typed_columns
from overtune_runner.data.columns import column_named, find_column
from overtune_runner.data.raw_table import RawTable
from overtune_runner.data.readers.files import read_raw
from overtune_runner.data.readers.text import Text
from overtune_runner.data.selection import refuse_total_row
from overtune_runner.study.table_options import ReadOptions

CV_SCORE = re.compile(r"mean_test_(.+)", re.IGNORECASE)
# These are the columns of Optuna's `trials_dataframe()`.
OPTUNA_VALUE, CONSTRAINTS = re.compile(r"(?i)values?(_.+)?"), "system_attrs_constraints"
STATUS_WORDS: dict[str, Status] = {"prun|stop": "stopped", "timeout": "timeout", "fail|error|crash": "error"}
UNFINISHED = "running|waiting|pending"
PARAMETER = re.compile(r"^(params?|config)[_./]")


def read_table(path: Path, hints: Hints) -> Search:
    if path.suffix.lower() == ".json":
        raw = RawTable(_read_json(path))
    else:
        raw = read_raw(path, hints.reading, hints.val or "mean_test_score").without_empty_rows()
    frame = raw.frame
    # A parameter may well be called "mean".
    refuse_total_row(raw, filterfalse(PARAMETER.match, frame.columns))
    scores = [name for name in frame.columns if CV_SCORE.fullmatch(name)]
    refuse_many_runs(frame, hints.val, hints.test)
    val = find_column(frame, "column", hints.val) if hints.val else _only_score(frame, scores, hints)
    scorer = CV_SCORE.fullmatch(val)
    pattern = (
        rf"{re.escape(hints.folds)}\W?_?\d+" if hints.folds else scorer and rf"split\d+_test_{re.escape(scorer[1])}"
    )
    folds = [name for name in frame.columns if pattern and re.fullmatch(pattern, name, re.IGNORECASE)]
    listed = hints.folds and (
        column_named(frame.columns, hints.folds) or column_named(frame.columns, f"user_attrs_{hints.folds}")
    )
    if hints.folds and len(folds) < 2 and not listed:
        raise OvertuneError(f"--folds is {hints.folds!r}, but no two columns have that name followed by a number.")
    test = hints.test and find_column(frame, "column", hints.test)
    budget = "n_resources" if scorer and "n_resources" in frame.columns else None
    measured = list(dict.fromkeys(filter(None, (val, test, budget, *folds))))
    numbers = _numbers(
        replace(raw, frame=pl.DataFrame([frame[name].cast(pl.String) for name in measured])), hints.reading
    )
    state = state_column(frame.columns)
    parameters = [name for name in frame.columns if PARAMETER.match(name)]
    parameters = parameters or [name for name in frame.columns if name not in (*measured, state, listed)]
    trials = []
    for cells, values in zip(frame.iter_rows(named=True), numbers.iter_rows(named=True), strict=True):
        if not re.search(UNFINISHED, word := str(cells[state] if state else "").lower()):
            word = "stopped" if _breaks_a_constraint(cells) else word
            by_fold: list[Any] = (
                _listed_numbers(cells[listed])
                if listed and len(folds) < 2
                else [finite(values[name]) for name in folds]
            )
            trials.append(
                ForeignTrial(
                    _config(cells, parameters),
                    finite(values[val]),
                    next((status for words, status in STATUS_WORDS.items() if re.search(words, word)), "ok"),
                    by_fold if by_fold and None not in by_fold else None,
                    finite(values[test]) if test else None,
                    values[budget] if budget else 1.0,
                )
            )
    if not scorer:
        return Search(path.stem, "table", direction_of(val, numbers[val], hints), trials)
    # In `cv_results_`, "test" means validation, higher is always better, and the row order means nothing.
    search = Search(path.stem, "scikit-learn", "maximize", trials, ordered=False, adaptive=False)
    return replace(search, metric=metric_named(scorer[1]))


def _breaks_a_constraint(cells: dict[str, Any]) -> bool:
    return any(number > 0 for name in cells if name.startswith(CONSTRAINTS) for number in _listed_numbers(cells[name]))


def _listed_numbers(cell: object) -> list[float]:
    """Return the numbers in a cell that holds one, or a list as Python prints it."""
    text = str(cell.to_list() if isinstance(cell, pl.Series) else cell)
    return [float(number) for number in re.findall(r"(?<![\w.])-?\d+(?:\.\d*)?(?:e[-+]?\d+)?", text)]


def state_column(names: list[str]) -> str | None:
    return next((name for name in names if name.lower() in ("state", "status")), None)


def _only_score(frame: pl.DataFrame, scores: list[str], hints: Hints) -> str:
    if not scores and {"number", "state"} <= {name.lower() for name in frame.columns}:
        scores = list(filter(OPTUNA_VALUE.fullmatch, frame.columns))
    matching = [name for name in scores if hints.metric and metric_named(name[len("mean_test_") :]) == hints.metric]
    if len(found := matching or scores) != 1:
        raise OvertuneError(
            f"give --val with the column of validation scores: one of {', '.join(scores or frame.columns)}."
        )
    return found[0]


def _numbers(raw: RawTable, reading: ReadOptions) -> pl.DataFrame:
    return typed_columns(raw, reading.model_copy(update={"numeric": tuple(raw.frame.columns)}), [])[0]


def _config(cells: dict[str, Any], parameters: list[str]) -> dict[str, Any]:
    """Return a row's configuration, without its inactive parameters."""
    return {PARAMETER.sub("", name): cells[name] for name in parameters if cells[name] not in (None, "", "--")}


def direction_of(name: str, values: pl.Series, hints: Hints) -> Direction:
    if hints.direction:
        return hints.direction
    are_negative = bool((values.drop_nans() <= 0).all())
    if hints.metric and not METRICS[hints.metric].higher_is_better:
        return "maximize" if are_negative else "minimize"
    # A column named "loss" or "value" might hold accuracy or the error rate.
    if hints.metric and re.search(rf"{hints.metric[:3]}|auc", name.lower()) and not re.search("loss|err", name.lower()):
        return "minimize" if are_negative and hints.metric != "r2" else "maximize"
    raise OvertuneError(
        f"the file does not say whether a higher {name!r} is better. Give --direction maximize or minimize."
    )


def _read_json(path: Path) -> pl.DataFrame:
    # pandas reads each layout that it writes, and a plain dict of lists.
    import pandas as pd

    try:
        with Text.of(path).opened() as text:
            table = pd.read_json(text, dtype=False, precise_float=True)
    except ValueError as error:
        raise OvertuneError(f"it is not a table in JSON: {error}") from None
    return pl.DataFrame([pl.Series(str(name), pl.from_pandas(_as_text(column))) for name, column in table.items()])


def _as_text(column: Any) -> Any:
    """Spell a pandas column of numbers as pandas would infer it, since the spelling counts in an imported run's id."""
    given = column
    if column.dtype.kind in "Of":
        with suppress(TypeError, ValueError):
            column = given.astype("float64")
        with suppress(TypeError, ValueError, OverflowError):
            whole = given.astype("int64")
            column = whole if (whole == column).all() else column
    return column.astype("string")

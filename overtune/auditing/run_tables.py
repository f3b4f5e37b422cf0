"""Reads a table with one row for each trial of many runs, from any tool."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

import polars as pl

from overtune.auditing.from_tables import PARAMETER, STATUS_WORDS, UNFINISHED, state_column
from overtune.auditing.many_runs import ORDER_COLUMN
from overtune_runner.core.errors import OvertuneError
from overtune_runner.data.cell_types import typed_columns
from overtune_runner.data.columns import find_column, normalize_name
from overtune_runner.data.labels import case_variants
from overtune_runner.data.raw_table import RawTable
from overtune_runner.data.readers.files import read_raw
from overtune_runner.data.selection import refuse_total_row
from overtune_runner.study.plan import MAX_RUNS
from overtune_runner.study.table_options import ReadOptions

# What a run belongs to. Its repetition and its own name tell it from the others there.
CELL = ["dataset", "metric", "space", "resampling", "optimizer"]
SCORES = ["val", "test", "refit_test"]
START_COLUMN = re.compile(r"(?i)start(ed)?[ _-]?(time|at)|datetime_start|created[ _-]?at|timestamp")
MAX_TRIALS, MAX_LABEL_LENGTH = 50_000_000, 100


@dataclass(frozen=True)
class Layout:
    """The user's names for the table's columns, by role. A label may come from several columns."""

    labels: dict[str, list[str]]
    numbers: dict[str, str]
    reading: ReadOptions = field(default_factory=ReadOptions)


@dataclass(frozen=True)
class RunTable:
    # It has a row for each run, with its labels, its `repetition` from 1, and its number as `run`.
    runs: pl.DataFrame
    # It has a row for each trial, in the order of the runs, with the scores in the tool's own form.
    trials: pl.DataFrame
    notes: list[str]


def read_runs(path: Path, layout: Layout) -> RunTable:
    named = {normalize_name(name) for names in (*layout.labels.values(), layout.numbers.values()) for name in names}

    def is_needed(name: str) -> bool:
        return normalize_name(name) in named or bool(
            ORDER_COLUMN.fullmatch(name)
            or START_COLUMN.fullmatch(name)
            or PARAMETER.match(name)
            or state_column([name])
        )

    def read(wanted: Callable[[str], bool] | None) -> RawTable:
        return read_raw(path, layout.reading, layout.numbers["val"], wanted=wanted).without_empty_rows()

    raw = read(is_needed)
    # A misspelt name is answered with all the names that the table has.
    raw = raw if named <= set(map(normalize_name, raw.frame.columns)) else read(None)
    if not 0 < len(raw.frame) <= MAX_TRIALS:
        raise OvertuneError(f"it has {len(raw.frame):,} trials, and an import takes from 1 to {MAX_TRIALS:,}.")
    refuse_total_row(raw, filterfalse(PARAMETER.match, raw.frame.columns))
    notes = list(raw.notes)
    numbers = {role: find_column(raw.frame, "column", name) for role, name in layout.numbers.items()}
    labels = {role: [find_column(raw.frame, "column", name) for name in names] for role, names in layout.labels.items()}
    for pattern in (ORDER_COLUMN, START_COLUMN):
        if "iteration" not in numbers and len(found := list(filter(pattern.fullmatch, raw.frame.columns))) == 1:
            numbers["iteration"] = found[0]
    notes.append(f"ordered each run's trials by {numbers.get('iteration', 'their place in the file')}")
    rows = _trials(raw, numbers, layout.reading).hstack(
        [_label(raw, role, names, notes) for role, names in labels.items()]
    )
    # The cells take most of the memory.
    del raw
    rows = rows.with_columns(
        pl.lit("", pl.Categorical).alias(role) for role in (*CELL, "repetition", "run") if role not in rows
    )
    runs, trials = _by_run(rows.with_row_index("row").drop_nulls("status"), has_repetitions="repetition" in labels)
    if (twin := _first_twin(runs, trials)) is not None:
        raise OvertuneError(
            _why_alike(read(None), twin, [*numbers.values()], runs[trials.filter(row=twin[0])["run"][0]], labels)
        )
    if "iteration" not in numbers:
        _refuse_sorted(trials)
    return RunTable(runs, trials, [*notes, *_gaps(trials, numbers)])


def _gaps(trials: pl.DataFrame, numbers: dict[str, str]) -> Iterator[str]:
    """Yield a note for each way in which the runs are less alike or less complete than a study's own."""
    for score in filter(numbers.__contains__, SCORES[1:]):
        if missing := trials.filter(status="ok")[score].null_count():
            yield f"{missing:,} trials have no {numbers[score]}, so a regret or overtuning that needs them is unknown"
    if (lengths := trials["run"].unique_counts().sort())[-1] > 1.1 * lengths[0]:
        yield f"the runs differ in length, from {lengths[0]:,} to {lengths[-1]:,} trials"


def _trials(raw: RawTable, numbers: dict[str, str], reading: ReadOptions) -> pl.DataFrame:
    """Return each row's numbers, status and configuration. The status of an unfinished trial is null."""
    frame, names = raw.frame, list(dict.fromkeys(numbers.values()))
    # The order may be given by a date.
    kinds = reading.model_copy(update={"numeric": tuple(name for role, name in numbers.items() if role != "iteration")})
    typed = typed_columns(replace(raw, frame=pl.DataFrame([_as_text(frame[name]) for name in names])), kinds, [])[0]
    rows = pl.DataFrame(
        {role: typed[name].to_physical().cast(pl.Float64, strict=False) for role, name in numbers.items()}
    )
    rows = rows.with_columns(pl.when(pl.all().is_finite()).then(pl.all()))
    for role in ("iteration", "fidelity"):
        if role in rows and len(bad := (rows[role].is_null() | (rows[role] <= 0) & (role == "fidelity")).arg_true()):
            raise OvertuneError(f"{raw.place(bad[0])} has no usable {numbers[role]!r}. Fill it in, or remove the row.")
    status = pl.when(pl.col("val").is_not_null()).then(pl.lit("ok")).otherwise(pl.lit("error"))
    if state := state_column(frame.columns):
        word = frame[state].cast(pl.String).fill_null("")
        for words, meaning in (*reversed(STATUS_WORDS.items()), (UNFINISHED, None)):
            status = pl.when(word.str.contains(f"(?i){words}")).then(pl.lit(meaning, pl.String)).otherwise(status)
    parameters = [
        _as_values(frame[name]).alias(PARAMETER.sub("", name)) for name in frame.columns if PARAMETER.match(name)
    ]
    config = pl.DataFrame(parameters).to_struct().struct.json_encode() if parameters else pl.lit(None, pl.String)
    absent: dict[str, Any] = {role: pl.lit(None, pl.Float64) for role in SCORES} | {
        "fidelity": 1.0,
        "iteration": pl.int_range(pl.len()),
    }
    return rows.with_columns(
        **{role: value for role, value in absent.items() if role not in rows}, status=status, config=config
    )


def _as_text(column: pl.Series) -> pl.Series:
    return column if column.dtype.is_numeric() or column.dtype.is_temporal() else column.cast(pl.String)


def _as_values(column: pl.Series) -> pl.Series:
    """Return a parameter's cells as numbers if they all are, with null where it is inactive."""
    if column.dtype != pl.String:
        return column
    column = column.replace("", None)
    typed = (column.cast(kind, strict=False) for kind in (pl.Int64, pl.Float64))
    return next((values for values in typed if values.count() == column.count()), column)


def _label(raw: RawTable, role: str, names: list[str], notes: list[str]) -> pl.Series:
    """Join the columns' cells. Among several columns, one of true and false gives its own name where it is true."""
    parts = []
    for name in names:
        if raw.frame[name].dtype.is_nested():
            raise OvertuneError(f"column {name!r} holds lists, so it cannot name a {role}.")
        cells = raw.frame[name].cast(pl.String).fill_null("")
        spellings = cells.unique().sort().to_list()
        if len(names) == 1 and role in ("dataset", "optimizer", "repetition", "run") and "" in spellings:
            raise OvertuneError(
                f"{raw.place((cells == '').arg_true()[0])} has no {name!r}. Fill it in, as also in merged "
                "cells, or remove the row."
            )
        # Some programs write a whole number as 1.0 once its column has a gap.
        meant = {text: text.removesuffix(".0") for text in spellings if re.fullmatch(r"\d+\.0", text)}
        if role in ("optimizer", "resampling", "space", "metric") and (variants := case_variants(spellings)):
            meant |= {text: same[0] for same in variants for text in same}
            notes.append(f"merged {'; '.join(' and '.join(same) for same in variants)} in {name}")
        if role in ("optimizer", "resampling", "space") and {text.lower() for text in spellings} <= {
            "true",
            "false",
            "",
        }:
            meant = {text: name * (text.lower() == "true") for text in spellings}
        cells = cells.replace(meant) if meant else cells
        parts.append(cells.set(cells == "", None) if "" in (*spellings, *meant.values()) else cells)
    joined = pl.select(pl.concat_str(parts, separator=", ", ignore_nulls=True)).to_series() if parts[1:] else parts[0]
    if role in CELL and len(long := joined.filter(joined.str.len_chars() > MAX_LABEL_LENGTH)):
        raise OvertuneError(f"the {role} {long[0]!r:.60}... is longer than the limit of {MAX_LABEL_LENGTH} characters.")
    return joined.fill_null("").cast(pl.Categorical).alias(role)


def _by_run(rows: pl.DataFrame, has_repetitions: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Number the runs and their repetitions in an order that does not depend on that of the rows."""
    keys = [*CELL, "repetition", "run"]
    if not 0 < len(runs := rows.select(keys).unique().cast(pl.String)) <= MAX_RUNS:
        raise OvertuneError(
            f"it has {len(runs):,} runs with a finished trial, and an import takes from 1 to {MAX_RUNS:,}."
        )
    # Padding puts 2 before 10.
    padded = {
        key: pl.col(key).str.replace_all(r"\d+", "000000000000$0").str.replace_all(r"0*(\d{13})", "$1") for key in keys
    }
    runs = runs.sort(*padded.values(), *keys).with_row_index("number")
    trials = (
        rows.join(runs.cast(dict.fromkeys(keys, pl.Categorical)), on=keys)
        .drop(keys)
        .rename({"number": "run"})
        .sort("run", "iteration", "fidelity")
    )
    place = (
        pl.struct(padded["repetition"], text="repetition").rank("dense")
        if has_repetitions
        else pl.col("number").rank().over(CELL)
    )
    return runs.select(*CELL, run="number", repetition=place.cast(pl.Int32)), trials


def _first_twin(runs: pl.DataFrame, trials: pl.DataFrame) -> list[int] | None:
    """Return two rows that have the same place in the study, if there are any."""
    if len(alike := runs.filter(pl.len().over(*CELL, "repetition") > 1)):
        return [trials.filter(run=run)["row"][0] for run in alike["run"][:2]]
    repeats = pl.all_horizontal(pl.col("run", "iteration", "fidelity").diff() == 0)
    places = trials.select(repeats.arg_true()).to_series()
    return trials["row"][places[0] - 1 : places[0] + 1].to_list() if len(places) else None


def _why_alike(
    raw: RawTable, rows: list[int], numbers: list[str], run: pl.DataFrame, labels: dict[str, list[str]]
) -> str:
    first, second = (raw.frame.row(row, named=True) for row in rows)
    used = {*numbers, *(name for names in labels.values() for name in names)}
    differing = (name for name in first if name not in used and first[name] != second[name])
    # A column that tells runs apart has few values, unlike a score.
    few = [name for name in differing if raw.frame[name].n_unique() <= len(raw.frame) / 2]
    few.sort(key=lambda name: raw.frame[name].n_unique())
    whose = ", ".join(filter(None, run.select(CELL).row(0)))
    advice = (
        f"They differ in {', '.join(few[:5])}. Name the column that tells their runs apart with --dataset, "
        "--optimizer, --resampling, --space or --repetition, each of which can be given several times. If "
        "the rows are the folds of one trial, average them first."
    )
    return (
        f"{' and '.join(raw.locate(sorted(rows)))} have the same place in the study{f' ({whose})' * bool(whose)}. "
        f"{advice if few else 'Each trial needs one row, so remove the rows that repeat.'}"
    )


def _refuse_sorted(trials: pl.DataFrame) -> None:
    """A table that is sorted by score has lost the order of its trials, on which the incumbents depend."""
    for score in SCORES:
        steps = trials.drop_nulls(score).select(pl.col(score).diff().over("run")).to_series().drop_nulls()
        if (steps != 0).sum() >= 10 and ((steps >= 0).all() or (steps <= 0).all()):
            raise OvertuneError(
                "each run's rows are sorted by score. Give --iteration with the column of their true order."
            )

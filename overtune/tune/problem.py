"""Prepare a user's rows for the search: screen and encode them, pick a metric, and split them into folds."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from overtune.tune.dependence import MIN_ROWS, Dependence, Probe
from overtune.tune.kinship import is_entity_name
from overtune.tune.quiet import quiet_with_thread_limit
from overtune.tune.schema import Schema
from overtune.tune.screening import leak_warnings
from overtune.tune.settings import LARGE_ROWS, Settings
from overtune.tune.targets import TargetScale, positive_place, stray_classes, suitable_metric
from overtune_runner.analysis.copies import copy_groups
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import derive_seed
from overtune_runner.core.metrics import check_suits
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.splitting import Fold, Structure, strata_of
from overtune_runner.core.types import Array, Task
from overtune_runner.data.columns import split_column, values_of
from overtune_runner.data.selection import Columns

FOLDS, LARGE_FOLDS = 5, 3
# Above the first limit one holdout set is exact enough. Above the second, only the refit uses all rows.
MAX_ROWS_FOR_FOLDS, MAX_SEARCHED_ROWS = 20_000, 125_000
FEW_ROWS, MAX_NAMED = 10, 20
MANY_COLUMNS = 200


@dataclass(frozen=True)
class TuningProblem:
    schema: Schema
    X: Array
    # Each entry is a position in `classes`, or a standardized value.
    y: Array
    row_weights: Array | None
    target: TargetScale
    # In a binary task, the positive class is last.
    classes: list[str]
    task: Task
    metric: str
    # Under RMSLE, this is the RMSE of the logarithms.
    scorer: Scorer
    structure: Structure
    folds: list[Fold]
    dependence: list[Dependence]
    dropped: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class _Rows:
    """The rows that are still in use, with all that each has."""

    X: Array
    y: Array
    weights: Array | None
    structure: Structure
    left_out: pl.DataFrame

    def take(self, rows: Array) -> _Rows:
        if len(rows) == len(self.y):
            return self
        weights, left_out = None if self.weights is None else self.weights[rows], self.left_out
        return _Rows(
            self.X[rows],
            self.y[rows],
            weights,
            self.structure.take(rows),
            left_out[rows] if left_out.width else left_out,
        )


def prepare_problem(
    columns: Columns,
    y: Array,
    classes: list[str],
    settings: Settings,
    weights: Array | None = None,
    groups: Array | None = None,
) -> TuningProblem:
    """Build the tuning problem. `y` holds positions in `classes`, or values if `classes` is empty."""
    frame, group, time = columns.frame, columns.group, columns.time
    if not (kept := [column for column in frame if column.name not in (group, time)]):
        raise OvertuneError("there is no column to predict from.")
    named, times = (values_of(split_column(frame, name, name == time)) if name else None for name in (group, time))
    schema, structure = (
        Schema.of(pl.DataFrame(kept), columns.spelling),
        Structure(None, groups if named is None else named, times),
    )
    left_out = columns.left_out if len(columns.left_out) == len(y) else pl.DataFrame()
    rows = _Rows(schema.matrix(frame), y, weights, structure, left_out)
    rows, classes, warnings = _usable(rows, classes)
    looks = not settings.independent and structure.groups is None and times is None and len(rows.y) >= MIN_ROWS

    copies = copy_groups(pl.DataFrame(rows.X, orient="row")) if looks else None
    # Copies of a rare class must not hide that it is rare.
    originals = np.arange(len(rows.y)) if copies is None else np.sort(np.unique(np.c_[copies, rows.y], True, axis=0)[1])
    if positive_place(rows.y[originals], classes, settings.positive) == 0:
        rows, classes = replace(rows, y=1 - rows.y), classes[::-1]
    task: Task = "regression" if not classes else "binary" if len(classes) == 2 else "multiclass"
    check_suits(metric := settings.metric or suitable_metric(rows.y[originals], task), task)
    scorer, seed = Scorer.of(metric, classes, settings.costs), derive_seed(settings.seed, "split")

    def probe(rows: _Rows) -> Probe:
        return Probe(rows.X, rows.y, scorer, strata_of(rows.y, len(classes)), seed)

    dependence, dropped, is_logarithmic = [], list(columns.dropped), metric == "rmsle"
    with quiet_with_thread_limit(rows.X.size, settings.jobs):
        if copies is not None and (found := probe(rows).of_groups("copies", None, copies)):
            dependence.append(found.dependence)
            # Copies that disagree on the target stay, and must stay together.
            disagree = len(np.unique(copies)) < len(originals)
            rows = replace(rows, structure=Structure(groups=copies if disagree else None)).take(originals)
        searched = _searched(len(rows.y), seed)
        if looks and (found := probe(sample := rows.take(searched)).worst_dependence(schema, sample.left_out)):
            dependence.append(found.dependence)
            rows = replace(rows, structure=_on_all_rows(found.structure, searched, len(rows.y)))
            name = found.dependence.column
            # A new entity's name means nothing to a model.
            is_name = name in schema.levels or (name in schema.numeric and is_entity_name(name))
            if (
                found.dependence.kind == "entity"
                and name
                and is_name
                and len(schema.names) > 1
                and name not in columns.kept
            ):
                rows, schema = replace(rows, X=np.delete(rows.X, schema.names.index(name), 1)), schema.without(name)
                dropped.append(name)
        structure = replace(rows.structure, strata=strata_of(rows.y, len(classes)))
        warnings += leak_warnings(
            rows.X, rows.y, len(classes), schema, Structure(structure.strata).arrange(searched, seed)
        )
    target = TargetScale() if classes else TargetScale.of(rows.y, is_logarithmic, structure.times is not None)
    y = rows.y if classes else target.standardized(rows.y)
    scorer, folds = Scorer("rmse", 0) if is_logarithmic else scorer, _folds(structure, searched, rows.X.shape[1], seed)
    return TuningProblem(
        schema,
        rows.X,
        y,
        rows.weights,
        target,
        classes,
        task,
        metric,
        scorer,
        structure,
        folds,
        dependence,
        dropped,
        warnings,
    )


def _usable(rows: _Rows, classes: list[str]) -> tuple[_Rows, list[str], list[str]]:
    """Return the rows that have a weight and a class that can be learned, with those classes and warnings."""
    rows = rows if rows.weights is None else rows.take(np.flatnonzero(rows.weights))
    if not classes:
        return rows, classes, []
    warnings, counts = [], np.bincount(rows.y, minlength=len(classes))
    if len(strays := stray_classes(rows.y, len(classes))) and counts[strays].any():
        names = ", ".join(repr(classes[place]) for place in strays[:MAX_NAMED])
        warnings.append(
            f"These classes have only one or two rows, so they are left out and never predicted: {names}. "
            "Check their spelling."
        )
    rows = rows.take(np.flatnonzero(~np.isin(rows.y, strays)))
    present, positions = np.unique(rows.y, return_inverse=True)
    if len(present) < 2:
        raise OvertuneError("the rows with a weight have only one class, so there is nothing to predict.")
    if rare := [classes[place] for place in present if counts[place] < FEW_ROWS]:
        warnings.append(
            f"These classes have under {FEW_ROWS} rows, too few to judge by: {', '.join(rare[:MAX_NAMED])}."
        )
    return replace(rows, y=positions), [classes[place] for place in present], warnings


def _searched(n_rows: int, seed: int) -> Array:
    """Return the rows that the search uses. A sample of single rows keeps every group and period represented."""
    return np.sort(np.random.default_rng(seed).permutation(n_rows)[:MAX_SEARCHED_ROWS])


def _on_all_rows(structure: Structure, searched: Array, n_rows: int) -> Structure:
    """Spread the searched rows' groups or times over all rows. The others are in no fold, so theirs do not matter."""
    places = np.searchsorted(searched, np.arange(n_rows)).clip(max=len(searched) - 1)
    return structure.take(places)


def _folds(structure: Structure, searched: Array, n_columns: int, seed: int) -> list[Fold]:
    ordered = structure.arrange(searched, seed)
    is_large = len(ordered) > (MAX_ROWS_FOR_FOLDS / 4 if n_columns > MANY_COLUMNS else MAX_ROWS_FOR_FOLDS)
    # Few groups, or a drift, make one holdout set a poor guide however many rows it has.
    has_many_units = structure.groups is None or len(np.unique(structure.groups[ordered])) > len(ordered) / 4
    if is_large and has_many_units and structure.times is None:
        return [structure.holdout(ordered, 1 - 1 / FOLDS)]
    if len(ordered) > LARGE_ROWS and has_many_units and structure.times is None:
        return structure.folds(ordered, LARGE_FOLDS)
    return structure.folds(ordered, min(FOLDS, len(ordered)))

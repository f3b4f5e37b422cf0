"""Prepare a user's rows for the search: screen and encode them, pick a metric, and split them into folds."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from overtune.tune.schema import Schema
from overtune.tune.screening import leaking_columns, may_be_a_group
from overtune.tune.settings import Settings
from overtune_runner.core.errors import OvertuneError, option, unknown_choice
from overtune_runner.core.ids import derive_seed
from overtune_runner.core.metrics import check_suits, default_metric
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.splitting import Fold, Structure, strata_of
from overtune_runner.core.types import Array, Task
from overtune_runner.data.columns import split_column, values_of
from overtune_runner.data.selection import Columns

FOLDS = 5
# Above the first limit one holdout set is exact enough. Above the second, only the refit uses all rows.
MAX_ROWS_FOR_FOLDS, MAX_SEARCHED_ROWS = 20_000, 125_000
# A target is imbalanced if its rarest class has under this part of an equal share: 20% of the rows, if binary.
IMBALANCED = 0.4
FEW_ROWS = 10
MANY_COLUMNS = 200


@dataclass(frozen=True)
class TuningProblem:
    schema: Schema
    X: Array
    # Each entry is a position in `classes`, or a standardized value, (y - centre) / scale.
    y: Array
    centre: float
    scale: float
    # In a binary task, the positive class is last.
    classes: list[str]
    task: Task
    scorer: Scorer
    structure: Structure
    folds: list[Fold]
    dropped: list[str]
    warnings: list[str]


def prepare_problem(columns: Columns, y: Array, classes: list[str], settings: Settings) -> TuningProblem:
    """Build the tuning problem from the feature columns and the target.

    `y` holds positions in `classes`, or values if `classes` is empty.
    """
    frame, group, time = columns.frame, columns.group, columns.time
    task: Task = "regression" if not classes else "binary" if len(classes) == 2 else "multiclass"
    y, classes = _positive_last(y, classes, settings.positive)
    metric = settings.metric or _suitable_metric(y, task)
    check_suits(metric, task)
    groups, times = (values_of(split_column(frame, name, name == time)) if name else None for name in (group, time))
    structure = Structure(strata_of(y, len(classes)), groups, times)
    if not (kept := [column for column in frame if column.name not in (group, time)]):
        raise OvertuneError("there is no column to predict from.")
    schema = Schema.of(pl.DataFrame(kept), columns.spelling)
    X, seed = schema.matrix(frame), derive_seed(settings.seed, "split")
    centre, scale = (0.0, 1.0) if classes else (float(y.mean()), float(y.std()) or 1.0)

    shuffled = Structure(structure.strata).arrange(np.arange(len(y)), seed)
    warnings = [
        f"{schema.names[column]} alone predicts the target. If it is not known at the time of a prediction, drop it."
        for column in leaking_columns(X, y, len(classes), shuffled)
    ]
    warnings += [
        f"{column.name} looks like an id that repeats. If the model will meet new ones, make it the group."
        for column in kept
        if not group and column.name not in columns.kept and may_be_a_group(column)
    ]
    if rare := [
        name for name, count in zip(classes, np.bincount(y) if classes else [], strict=True) if count < FEW_ROWS
    ]:
        warnings.append(f"These classes have under {FEW_ROWS} rows, too few to judge by: {', '.join(rare[:20])}.")
    scorer, target = Scorer.of(metric, classes, settings.costs), y if classes else (y - centre) / scale
    folds = _folds(structure, len(X), X.shape[1], seed)
    return TuningProblem(
        schema, X, target, centre, scale, classes, task, scorer, structure, folds, columns.dropped, warnings
    )


def _positive_last(y: Array, classes: list[str], positive: str | None) -> tuple[Array, list[str]]:
    if len(classes) != 2:
        if positive is not None:
            raise OvertuneError(f"{option('positive')} applies only to a target with two classes.")
        return y, classes
    if positive is None:
        positive = classes[int(y.mean() <= 0.5)]
    matches = [name for name in classes if name == positive] or [
        n for n in classes if n.casefold() == positive.casefold()
    ]
    if not matches:
        raise OvertuneError(unknown_choice("positive class", positive, classes))
    return (y, classes) if matches[0] == classes[1] else (1 - y, classes[::-1])


def _suitable_metric(y: Array, task: Task) -> str:
    if task == "regression" or (counts := np.bincount(y)).min() >= IMBALANCED * counts.mean():
        return default_metric(task)
    return "roc_auc" if task == "binary" else "balanced_accuracy"


def _folds(structure: Structure, n_rows: int, n_columns: int, seed: int) -> list[Fold]:
    ordered = structure.arrange(np.arange(n_rows), seed)
    if n_rows > MAX_SEARCHED_ROWS:
        # The sample is spread over the whole order, so that every group or period stays represented.
        ordered = ordered[np.sort(np.random.default_rng(seed).permutation(n_rows)[:MAX_SEARCHED_ROWS])]
    is_large = n_rows > (MAX_ROWS_FOR_FOLDS / 4 if n_columns > MANY_COLUMNS else MAX_ROWS_FOR_FOLDS)
    if is_large and structure.groups is None and structure.times is None:
        return [structure.holdout(ordered, 1 - 1 / FOLDS)]
    return structure.folds(ordered, min(FOLDS, n_rows))

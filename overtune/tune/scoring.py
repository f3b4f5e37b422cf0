"""A saved model's score on new rows that have the target."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from overtune.tune.saving import SavedModel
from overtune.tune.schema import UNSEEN, Schema
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.types import Array
from overtune_runner.data.columns import column_named
from overtune_runner.data.raw_table import RawTable
from overtune_runner.study.table_options import ReadOptions


@dataclass(frozen=True)
class Score:
    metric: str
    loss: float
    # The loss's bootstrap standard error, as if the rows were independent. One row gives none.
    error: float | None
    rows: int
    # The number of rows that are left out as their class is none of the model's.
    unknown_rows: int


def score_of(saved: SavedModel, raw: RawTable, options: ReadOptions, blended: Array) -> Score | None:
    """Score the rows that have a target, or return None if there are none."""
    if not (saved.goal and column_named(raw.frame.columns, name := saved.goal.target)):
        return None
    # The target is read as a feature of its kind would be.
    levels = {name: saved.classes} if saved.classes else {}
    schema = replace(saved.model.schema, numeric=[name] * (not levels), temporal=[], levels=levels)
    truth = _as_targets(schema, cells := schema.read(raw, options))
    if not (is_known := ~np.isnan(truth)).any():
        if cells[name].count():
            raise OvertuneError(f"no value of {name!r} is one of the model's classes: {', '.join(saved.classes[:20])}.")
        return None
    scorer = Scorer.of(saved.goal.metric, saved.classes, saved.goal.costs)
    if scorer.metric == "rmsle" and np.nanmin(truth) < 0:
        raise OvertuneError(f"RMSLE needs a target of at least 0, but {name!r} has {np.nanmin(truth):g}.")
    truth = truth[is_known].astype(int if levels else float)
    predicted = saved.model.decision.for_scoring(blended[is_known], scorer)
    error = scorer.standard_error(truth, predicted) if len(truth) > 1 else None
    return Score(
        scorer.metric,
        scorer.loss(truth, predicted),
        error,
        len(truth),
        cells[name].count() - len(truth) if levels else 0,
    )


def _as_targets(schema: Schema, cells: pl.DataFrame) -> Array:
    values = schema.matrix(cells)[:, 0]
    return np.where(values == UNSEEN, np.nan, values) if schema.levels else values

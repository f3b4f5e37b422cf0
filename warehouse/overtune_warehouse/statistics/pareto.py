"""Pareto fronts of the runs that have further objectives. Every objective is minimized."""

import json
from typing import Any

import moocore
import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection

from overtune_runner.core.types import Array

# The trials from which the run's winner comes.
CONTENDERS = """
    SELECT run_id, iteration, [val_loss] || val_objectives AS val, [test_loss] || test_objectives AS test
    FROM trials SEMI JOIN (FROM internal.measured WHERE objectives IS NOT NULL) USING (run_id)
    WHERE may_win AND val_objectives IS NOT NULL AND test_objectives IS NOT NULL
    ORDER BY run_id, iteration
"""
FRONT_SCHEMA: dict[str, Any] = {
    "run_id": pl.String,
    "iteration": pl.Int32,
    "val_point": pl.List(pl.Float64),
    "test_point": pl.List(pl.Float64),
    "on_val_front": pl.Boolean,
    "on_test_front": pl.Boolean,
}
VOLUMES = ["val_hypervolume", "test_hypervolume", "best_test_hypervolume"]


def hypervolume(points: Array) -> float:
    """Return the share of the unit cube that the points dominate."""
    return float(moocore.hypervolume(points.clip(0), ref=np.ones(points.shape[1])))


def pareto_fronts(db: DuckDBPyConnection) -> pl.DataFrame:
    """The trials on a run's Pareto front, on validation or on test."""
    rows = []
    if db.sql("FROM internal.measured WHERE objectives IS NOT NULL LIMIT 1").fetchall():
        for _, run in db.sql(CONTENDERS).pl().group_by("run_id", maintain_order=True):
            masks = [moocore.is_nondominated(np.array(run[part].to_list())) for part in ("val", "test")]
            rows += [
                (*row, bool(val), bool(test)) for row, val, test in zip(run.rows(), *masks, strict=True) if val or test
            ]
    return pl.DataFrame(rows, FRONT_SCHEMA, orient="row")


def hypervolumes(db: DuckDBPyConnection) -> pl.DataFrame:
    """How much of each run's Pareto front is real. The volume is a share of a box that a dataset's runs have in common.

    The box reaches from 0 to the constant predictor's loss, and to 1.1 times the fronts' most of each objective.
    """
    points = db.sql(
        """SELECT DISTINCT f.*, study, dataset, metric, objectives, m.constant_loss
           FROM pareto_fronts f JOIN runs USING (run_id) JOIN internal.measured m USING (run_id) ORDER BY ALL"""
    ).pl()
    rows = []
    for (study, *_), block in points.group_by("study", "dataset", "metric", "objectives", maintain_order=True):
        corner = 1.1 * np.array([*block["val_point"].to_list(), *block["test_point"].to_list()]).max(axis=0)
        corner[0] = block["constant_loss"].mean()
        for (run_id,), run in block.group_by("run_id", maintain_order=True):
            val, test = (np.array(run[part].to_list()) / corner.clip(1e-12) for part in ("val_point", "test_point"))
            chosen = run["on_val_front"].to_numpy()
            volumes = map(hypervolume, (val[chosen], test[chosen], test))
            rows.append((study, run_id, json.loads(run["objectives"][0]), int(chosen.sum()), *volumes))
    schema: dict[str, Any] = {
        "study": pl.String,
        "run_id": pl.String,
        "objectives": pl.List(pl.String),
        "front_size": pl.Int64,
    }
    frame = pl.DataFrame(rows, schema | dict.fromkeys(VOLUMES, pl.Float64), orient="row")
    return frame.with_columns(lost_hypervolume=pl.col("val_hypervolume") - pl.col("test_hypervolume"))

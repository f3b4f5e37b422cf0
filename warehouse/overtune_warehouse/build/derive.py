"""Runs the models and analyses in order, on a warehouse whose trials are loaded."""

import numpy as np
import polars as pl
import pyarrow as pa
from duckdb import DuckDBPyConnection
from scipy import stats

from overtune_runner.core.metrics import STORED_METRICS
from overtune_runner.study.spec import Baseline
from overtune_warehouse import models
from overtune_warehouse.build.comments import add_comments
from overtune_warehouse.build.comparing import arm_tables, comparison_tables
from overtune_warehouse.build.published import published_results
from overtune_warehouse.statistics import tables as analyses

# What the models in each folder become.
KINDS = {"tables": "TABLE ", "views": "VIEW ", "internal": "TABLE internal."}
TRIALS_PER_PASS = 1_000_000
FRESH_TRIALS = """
    CREATE OR REPLACE TEMP TABLE fresh_trials AS
    SELECT group_id, run_id, iteration, t.val_loss, moe, diverged, cost, t.incumbent,
           incumbent_val_loss, incumbent_test_loss, best_test_loss, t.regret, t.overtuning
    FROM trials t JOIN (SELECT group_id, run_id FROM runs SEMI JOIN fresh_groups USING (group_id)) USING (run_id)
"""


def derive_tables(db: DuckDBPyConnection, baselines: dict[str, Baseline | None]) -> None:
    _define_functions(db)
    _make(db, "groups", "contests", "runs", "coverage", "selections", "estimates", "estimator_errors")
    _update_per_group_tables(db)
    for name, frame in {"internal.verdicts": analyses.verdicts(db), **arm_tables(db, baselines)}.items():
        store_table(db, name, frame)
    _make(db, "summary", "ranks", "choices", "steps", "cost_ranks")
    for name, frame in comparison_tables(db):
        store_table(db, name, frame)
    _make(db, "group_contrasts", "relative_effects", "comparisons", "cv_comparison", "remedies")
    metrics = [
        {"metric": name, "title": m.title, "higher_is_better": m.higher_is_better} for name, m in STORED_METRICS.items()
    ]
    store_table(db, "metrics", pl.DataFrame(metrics))
    units = [{"metric": name, "has_unit": m.unit_power > 0} for name, m in STORED_METRICS.items()]
    store_table(db, "internal.metric_units", pl.DataFrame(units))
    _make(db, "overtuning_runs")
    for analysis in analyses.PUBLIC:
        store_table(db, analysis.__name__, analysis(db))
    store_table(db, "published", published_results())
    _make(db, *models.names("views"))
    add_comments(db)


def _define_functions(db: DuckDBPyConnection) -> None:
    # By sample size: none for 1, exact up to 1,000, and the normal limit beyond.
    critical = ", ".join(map(str, stats.t.isf(0.025, [*range(1, 1000), np.inf])))
    db.execute(f"CREATE OR REPLACE MACRO t_975() AS [NULL, {critical}]::DOUBLE[]")
    db.execute((models.FOLDER / "macros.sql").read_text(encoding="utf-8"))


def _update_per_group_tables(db: DuckDBPyConnection) -> None:
    """These read every trial, so they are computed only for groups that have changed."""
    db.execute("CREATE TABLE IF NOT EXISTS internal.computed (group_id VARCHAR)")
    passes = db.execute(
        """SELECT list(group_id) FROM (
               SELECT group_id, sum(sum(trials)) OVER (ORDER BY min(runs.rowid)) // ? AS pass
               FROM runs ANTI JOIN internal.computed USING (group_id) GROUP BY group_id
           ) GROUP BY pass ORDER BY pass""",
        [TRIALS_PER_PASS],
    ).fetchall()
    for (group_ids,) in passes or [([],)]:
        db.execute("CREATE OR REPLACE TEMP TABLE fresh_groups AS SELECT unnest(?::VARCHAR[]) AS group_id", [group_ids])
        db.execute(FRESH_TRIALS)
        for name in models.names("per_group"):
            db.execute(f"CREATE TABLE IF NOT EXISTS {name} AS FROM ({models.select(name)}) LIMIT 0")
            db.execute(f"INSERT INTO {name} {models.select(name)}")
    for name in models.names("per_group"):
        db.execute(f"DELETE FROM {name} WHERE group_id NOT IN (SELECT group_id FROM groups)")
    db.execute("CREATE OR REPLACE TABLE internal.computed AS SELECT group_id FROM groups")


def _make(db: DuckDBPyConnection, *names: str) -> None:
    for name in names:
        kind = next(kind for folder, kind in KINDS.items() if name in models.names(folder))
        db.execute(f"CREATE OR REPLACE {kind}{name} AS {models.select(name)}")


def store_table(db: DuckDBPyConnection, name: str, frame: pl.DataFrame | pa.Table) -> None:
    db.execute(f"DROP TABLE IF EXISTS {name}")
    db.from_arrow(frame.to_arrow() if isinstance(frame, pl.DataFrame) else frame).create(name)

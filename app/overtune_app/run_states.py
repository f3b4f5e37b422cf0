"""The state of each planned run as of the last build, under the names that `overtune status` uses."""

import polars as pl

from overtune_app.study_view import StudyView
from overtune_runner.storage.trace import crash_key

PLANNED = """
    WITH commonest AS (
        SELECT run_id, mode(error) AS error FROM trials
        WHERE run_id IN (SELECT run_id FROM internal.measured WHERE val_loss IS NULL)
        GROUP BY run_id
    )
    SELECT run_id, p.experiment, p.dataset, p.resampling, p.optimizer, p.repetition,
           m.trials IS NOT NULL AS is_stored, m.val_loss IS NOT NULL AS has_winner,
           coalesce(m.failed_trials, 0) AS failed_trials, coalesce(problem, error) AS cause
    FROM internal.planned p
    LEFT JOIN internal.measured m USING (run_id)
    LEFT JOIN internal.problems USING (run_id)
    LEFT JOIN commonest USING (run_id)
    WHERE p.study = $study
    ORDER BY p.rowid
"""
COUNTS = {
    "Runs": pl.len(),
    "Done": (pl.col("state") == "done").sum(),
    "Failed": pl.col("state").is_in(["failed", "crashed"]).sum(),
    "Missing": pl.col("state").is_in(["missing", "damaged"]).sum(),
    "Failed trials": pl.col("failed_trials").sum(),
}


def run_states(view: StudyView) -> pl.DataFrame:
    """Return the planned runs with their `state` and its `cause`. A shared run has a row for each experiment."""
    runs = view.warehouse.query(PLANNED, study=view.name)
    # The warehouse lists crashed runs and damaged traces together, and only a crash leaves a file.
    troubled = runs.filter(~pl.col("is_stored") & pl.col("cause").is_not_null())["run_id"].to_list()
    crashes = view.warehouse.store.versions("crashes") if troubled else {}
    crashed = [run_id for run_id in troubled if crash_key(run_id) in crashes]
    state = (
        pl.when("has_winner")
        .then(pl.lit("done"))
        .when("is_stored")
        .then(pl.lit("failed"))
        .when(pl.col("run_id").is_in(crashed))
        .then(pl.lit("crashed"))
        .when(pl.col("cause").is_not_null())
        .then(pl.lit("damaged"))
        .otherwise(pl.lit("missing"))
    )
    return runs.with_columns(state=state).drop("is_stored", "has_winner")

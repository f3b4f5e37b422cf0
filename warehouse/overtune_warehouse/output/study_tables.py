"""One study's rows of the warehouse, from which the terminal, the app and the report all start."""

from functools import cached_property
from typing import Any

import polars as pl

from overtune_warehouse.reading import Warehouse

TOTALS = """
    SELECT count(*) AS planned, count(val_loss) AS done, count(trials) - done AS failed,
           coalesce(sum(cpu_seconds), 0) / 3600 AS core_hours,
           coalesce(sum(trials), 0)::BIGINT AS trials, coalesce(sum(failed_trials), 0)::BIGINT AS failed_trials
    FROM (SELECT DISTINCT run_id FROM internal.planned WHERE study = $study) LEFT JOIN internal.measured USING (run_id)
"""


class StudyTables:
    def __init__(self, warehouse: Warehouse, name: str) -> None:
        self.warehouse, self.name = warehouse, name

    def table(self, name: str) -> pl.DataFrame:
        """Return this study's rows of a warehouse table."""
        return self.warehouse.query(f"FROM {name} WHERE study = $study", study=self.name)

    def of_groups(self, name: str, groups: pl.DataFrame) -> pl.DataFrame:
        """Return the given groups' rows of a warehouse table."""
        ids = groups["group_id"].to_list()
        return self.warehouse.query(f"FROM {name} WHERE group_id IN (SELECT unnest($ids::VARCHAR[]))", ids=ids)

    @cached_property
    def groups(self) -> pl.DataFrame:
        return self.table("groups").sort("position")

    @property
    def is_imported(self) -> bool:
        return bool(self.groups["is_imported"].any())

    @property
    def reference(self) -> str:
        """The loss of which others are shares, where datasets have different units."""
        return "the median trial's loss" if self.is_imported else "the constant predictor's loss"

    @cached_property
    def arms(self) -> pl.DataFrame:
        return self.table("internal.arms").sort("position")

    @cached_property
    def summary(self) -> pl.DataFrame:
        """The groups that have a result, in the study file's order. `moe` is the adjusted MOE where there is one."""
        extra = self.groups.select("group_id", "position", "optimizer_name", "n_val")
        rows = self.table("summary").join(extra, on="group_id").filter(pl.col("repetitions") > 0).sort("position")
        is_adjusted = pl.col("adjusted_moe").is_not_null()
        return rows.with_columns(
            pl.when(is_adjusted).then(f"adjusted_moe{end}").otherwise(f"selected_moe{end}").alias(f"moe{end}")
            for end in ("", "_low", "_high")
        )

    @cached_property
    def effects(self) -> pl.DataFrame:
        """The study's effects, with the facts of the arm as `own` and those of the baseline as `other`."""
        facts = self.arms.select("arm", facts=pl.struct(pl.all()))
        rows = self.table("effects").join(facts.rename({"facts": "own"}), on="arm")
        rows = rows.join(facts.rename({"arm": "baseline", "facts": "other"}), on="baseline")
        return rows.sort(
            pl.col("other").struct["position"], pl.col("own").struct["position"], "cut", "metric", nulls_last=True
        )

    @cached_property
    def contrasts(self) -> pl.DataFrame:
        return self.table("contrasts")

    @cached_property
    def totals(self) -> dict[str, Any]:
        """The counts of runs and trials, in which a run that several experiments share counts once."""
        return self.warehouse.query(TOTALS, study=self.name).row(0, named=True)

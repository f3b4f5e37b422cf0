"""One study in one warehouse: what every page and the report start from."""

from functools import cached_property
from itertools import cycle
from typing import Any

import altair as alt
import polars as pl

from overtune_warehouse.reading import Warehouse

# From Okabe and Ito's colour-blind-safe palette, in shades that show on white and on black.
COLOURS = {"random": "#8C8C8C", "bo": "#D55E00", "bo-tho": "#3B9AD9", "smac": "#009E73"}
SPARE_COLOURS = (
    "#CC79A7",
    "#E69F00",
    "#009E73",
    "#0072B2",
    "#B5A900",
    "#882255",
    "#44AA99",
    "#AA4499",
    "#6699CC",
    "#997700",
    "#EE8866",
    "#77AA44",
    "#8877DD",
    "#EE99AA",
    "#99CCBB",
    "#AA7755",
)
LEGEND_COLUMNS = 3
TOTALS = """
    SELECT count(*) AS planned, count(val_loss) AS done, count(trials) - done AS failed,
           planned - count(trials) AS missing, coalesce(sum(cpu_seconds), 0) / 3600 AS core_hours,
           coalesce(sum(trials), 0)::BIGINT AS trials, coalesce(sum(failed_trials), 0)::BIGINT AS failed_trials
    FROM (SELECT DISTINCT run_id FROM internal.planned WHERE study = $study) LEFT JOIN internal.measured USING (run_id)
"""


class StudyView:
    def __init__(self, warehouse: Warehouse, name: str) -> None:
        self.warehouse, self.name = warehouse, name

    def table(self, name: str) -> pl.DataFrame:
        """This study's rows of a warehouse table."""
        return self.warehouse.query(f"FROM {name} WHERE study = $study", study=self.name)

    def of_groups(self, name: str, groups: pl.DataFrame) -> pl.DataFrame:
        """The given groups' rows of a warehouse table."""
        ids = groups["group_id"].to_list()
        return self.warehouse.query(f"FROM {name} WHERE group_id IN (SELECT unnest($ids::VARCHAR[]))", ids=ids)

    @cached_property
    def groups(self) -> pl.DataFrame:
        return self.table("groups").sort("position")

    @cached_property
    def summary(self) -> pl.DataFrame:
        """The groups that have a result, in the study file's order."""
        extra = self.groups.select("group_id", "position", "headline", "optimizer_name", "n_val")
        return self.table("summary").join(extra, on="group_id").filter(pl.col("repetitions") > 0).sort("position")

    @cached_property
    def totals(self) -> dict[str, Any]:
        """A run that several experiments share counts once."""
        return self.warehouse.query(TOTALS, study=self.name).row(0, named=True)

    @cached_property
    def headline(self) -> pl.DataFrame:
        return self.summary.filter("headline")

    @cached_property
    def colours(self) -> dict[str, str]:
        labels = self.groups["optimizer"].unique(maintain_order=True).to_list()
        spare = cycle(colour for colour in SPARE_COLOURS if colour not in map(COLOURS.get, labels))
        return {label: COLOURS.get(label) or next(spare) for label in labels}

    def optimizers(self, data: pl.DataFrame) -> list[str]:
        present = set(data["optimizer"])
        return [label for label in self.colours if label in present]

    def legend_room(self, data: pl.DataFrame) -> int:
        """The height of the legend's further rows, which a chart must add to its own."""
        return 25 * (max(len(self.optimizers(data)) - 1, 0) // LEGEND_COLUMNS)

    def colour(self, data: pl.DataFrame) -> alt.Color:
        labels = self.optimizers(data)
        scale = alt.Scale(domain=labels, range=[self.colours[label] for label in labels])
        legend = alt.Legend(orient="top", symbolOpacity=1, columns=LEGEND_COLUMNS)
        return alt.Color("optimizer:N", scale=scale, title=None, legend=legend)


def study_names(warehouse: Warehouse) -> list[str]:
    return warehouse.query("SELECT DISTINCT study FROM groups ORDER BY study")["study"].to_list()

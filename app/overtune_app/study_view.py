"""One study in one warehouse, with the colours that its charts share."""

from functools import cached_property
from itertools import cycle

import altair as alt
import polars as pl

from overtune_warehouse.output.study_tables import StudyTables
from overtune_warehouse.reading import Warehouse

# These are from Okabe and Ito's colour-blind-safe palette, in shades that show on white and on black.
COLOURS = {"random": "#8C8C8C", "bo": "#D55E00", "bo-tho": "#3B9AD9", "smac": "#009E73"}
SPARE_COLOURS = ("#CC79A7", "#0072B2", "#E69F00", "#44AA99", "#AA4499", "#B5A900", "#009E73", "#997700")
# A chart with more arms than this gives each a labelled row, or shows some at a time.
MAX_COLOURS = 5
# A legend with longer labels than this has one label a line.
SHORT_LABEL = 13


class StudyView(StudyTables):
    @cached_property
    def _kinds(self) -> dict[str, str]:
        """The optimizer of each arm that has a colour of its own, which is the first of that optimizer's arms."""
        first = self.arms.unique("optimizer_name", keep="first")
        return dict(first.select("arm", "optimizer_name").rows())

    def colours(self, data: pl.DataFrame) -> dict[str, str]:
        """Return a distinct colour for each arm in the data's column `arm`, in the study's order."""
        order = {arm: place for place, arm in enumerate(self.arms["arm"])}
        shown = data["arm"].unique(maintain_order=True).to_list()
        # While there are colours enough, an arm keeps its own in every chart.
        labels = {*shown, *order} if len({*shown, *order}) <= len(SPARE_COLOURS) else shown
        labels = sorted(labels, key=lambda arm: (order.get(arm, len(order)), arm))
        usual = {label: COLOURS.get(self._kinds.get(label, "")) for label in labels}
        spare = cycle(colour for colour in SPARE_COLOURS if colour not in usual.values())
        colours = {label: colour or next(spare) for label, colour in usual.items()}
        return {label: colour for label, colour in colours.items() if label in shown}

    def legend_room(self, data: pl.DataFrame) -> int:
        """Return the height of the legend's further rows, which a chart must add to its own."""
        return 22 * (max(data["arm"].n_unique() - 1, 0) // _legend_columns(data))

    def colour(self, data: pl.DataFrame) -> alt.Color:
        colours = self.colours(data)
        scale = alt.Scale(domain=list(colours), range=list(colours.values()))
        legend = alt.Legend(orient="top", symbolOpacity=1, columns=_legend_columns(data), labelLimit=0)
        return alt.Color("arm:N", scale=scale, title=None, legend=legend)


def _legend_columns(data: pl.DataFrame) -> int:
    longest = max(map(len, data["arm"].unique()), default=0)
    return 3 if longest <= SHORT_LABEL // 2 else 2 if longest <= SHORT_LABEL else 1


def study_names(warehouse: Warehouse) -> list[str]:
    return warehouse.query("SELECT DISTINCT study FROM groups ORDER BY study")["study"].to_list()

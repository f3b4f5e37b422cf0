"""A report's files for a paper: each figure as SVG and PDF, the tables as LaTeX, and a document that shows them all."""

import re
from itertools import count
from pathlib import Path

import altair as alt
import vl_convert

from overtune_app.figures.marks import Figure
from overtune_warehouse.output import latex
from overtune_warehouse.output.paper_tables import PaperTable

MAX_NAME_LENGTH = 80


class Paper:
    def __init__(self, folder: Path) -> None:
        self._folder, self._names = folder, set[str]()
        self._sections: list[tuple[str, str, list[str]]] = []

    def start_section(self, heading: str, paragraph: str) -> None:
        self._sections.append((heading, paragraph, []))

    def add_table(self, table: PaperTable) -> None:
        self._write(f"tables/{table.name}.tex", latex.table_floats(table.parts, table.caption, table.name).encode())
        self._sections[-1][2].append(rf"\input{{tables/{table.name}}}")

    def add_figure(self, figure: Figure, topic: str) -> str:
        """Write the figure's files, and return its SVG."""
        name, svg = self._new_name(topic, figure.title), _svg(figure)
        self._write(f"figures/{name}.svg", svg.encode())
        self._write(f"figures/{name}.pdf", vl_convert.svg_to_pdf(svg))
        self._sections[-1][2].append(
            latex.figure_float(f"figures/{name}.pdf", f"{figure.title}. {figure.caption}", name)
        )
        return svg

    def finish(self, title: str) -> None:
        self._write("paper.tex", latex.document(title, self._sections).encode())

    def _new_name(self, topic: str, title: str) -> str:
        """Return a file name that holds only letters, digits and hyphens, whatever the user's labels hold."""
        topic, title = ("-".join(re.findall("[a-z0-9]+", text.lower())) for text in (topic, title))
        stem = f"{topic}--{title}"[:MAX_NAME_LENGTH]
        name = next(name for n in count(1) if (name := stem + f"-{n}" * (n > 1)) not in self._names)
        self._names.add(name)
        return name

    def _write(self, name: str, content: bytes) -> None:
        (path := self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _svg(figure: Figure) -> str:
    # The reader's font may be wider than the one that the labels were measured in.
    padding = {"left": 30, "right": 15, "top": 5, "bottom": 5}
    chart = figure.chart.properties(width=490, padding=padding, autosize={"type": "fit", "contains": "padding"})
    chart = chart.configure_view(stroke=None).configure_axis(
        gridColor="#eee", labelFlush=False, titleFontWeight="normal", labelFontSize=11, titleFontSize=12
    )
    with alt.data_transformers.disable_max_rows():
        return vl_convert.vegalite_to_svg(chart.to_dict(), allowed_base_urls=[])

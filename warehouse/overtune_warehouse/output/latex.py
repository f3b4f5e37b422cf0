"""Tables and figures as LaTeX floats that fit a page, in which users' text stays text."""

import math
import re
from collections.abc import Iterator, Sequence
from textwrap import wrap

import polars as pl

WORDS = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
         "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$",
         "[": "{[}", "*": "{*}", "\0": r"\allowbreak{}"}  # fmt: skip
# The article class holds this many characters across and lines down, in the size of a footnote.
PAGE_WIDTH, PAGE_LINES = 76, 42
# A column of text wraps beyond the first width, and shrinks as far as the second if the page is full.
WIDEST_TEXT, NARROWEST_TEXT = 30, 10
GUTTER = 2
FIGURE = re.compile(r"[-+\d.,e%()±* ]+|n/a|\d+% \(\d+ to \d+%\)")
PREAMBLE = r"""\documentclass{article}
\usepackage{array,booktabs,graphicx}
% pdfLaTeX prints a question mark for a character that its fonts lack, as in a dataset's name.
\makeatletter\def\UTFviii@undefined@err#1{?}\makeatother
\begin{document}
"""


def escaped(text: str) -> str:
    """Return the text as LaTeX prints it, with places at which a long name may break."""
    text = re.sub(
        r"(?<=\w)[_/](?=\w)|[^\W\d_]{12}(?=\w{3})|\w{14}(?=\w)", "\\g<0>\0", re.sub(r"[\x00-\x1f\x7f]", " ", text)
    )
    text = "".join(WORDS.get(c, "\\" + c if c in "&%$#_{}" else c) for c in text)
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", text)


def table_floats(parts: Sequence[pl.DataFrame], caption: str, label: str) -> str:
    """Return the parts of one table as floats. A part with more rows than a page holds is continued."""
    floats = []
    for number, tabular in enumerate(tabular for part in parts for tabular in _tabulars(part)):
        words = f"{caption.partition('. ')[0].rstrip('.')}, continued." if number else caption
        heading = rf"\caption{{{escaped(words)}}}" + (rf"\label{{tab:{label}}}" if not number else "")
        lines = [r"\begin{table}[!htbp]", heading, r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{3pt}"]
        floats.append("\n".join([*lines, tabular, r"\end{table}", ""]))
    return "\n".join(floats)


def figure_float(path: str, caption: str, label: str) -> str:
    picture = rf"\includegraphics[width=0.8\linewidth,height=0.42\textheight,keepaspectratio]{{{path}}}"
    lines = [r"\begin{figure}[!htbp]", r"\centering", picture, rf"\caption{{{escaped(caption)}}}\label{{fig:{label}}}"]
    return "\n".join([*lines, r"\end{figure}", ""])


def document(title: str, sections: Sequence[tuple[str, str, Sequence[str]]]) -> str:
    """Return a whole document. Each section has a heading, a paragraph and its floats."""
    body = (
        "\n".join(
            [rf"\subsection*{{{escaped(heading)}}}", escaped(paragraph), "", *floats, r"\clearpage" * bool(floats)]
        )
        for heading, paragraph, floats in sections
    )
    return "\n".join([PREAMBLE + r"\raggedright", rf"\section*{{{escaped(title)}}}", *body, r"\end{document}", ""])


def _tabulars(frame: pl.DataFrame) -> Iterator[str]:
    rows = [
        ["" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row]
        for row in frame.rows()
    ]
    columns = list(zip(*rows, strict=True))
    is_figure = [place > 0 and all(map(FIGURE.fullmatch, filter(None, cells))) for place, cells in enumerate(columns)]
    widths = _widths(frame.columns, columns, is_figure)
    whole = max(PAGE_WIDTH, sum(widths) + GUTTER * len(widths))
    layout = "".join(
        rf">{{\ragged{'left' if right else 'right'}\arraybackslash}}"
        rf"p{{\dimexpr{math.floor(1000 * (width + GUTTER) / whole) / 1000}\linewidth-2\tabcolsep}}"
        for width, right in zip(widths, is_figure, strict=True)
    )

    def line(cells: Sequence[str]) -> str:
        return " & ".join(escaped(cell.strip()) for cell in cells) + r" \\"

    def height(cells: Sequence[str]) -> int:
        return max(len(wrap(cell, width)) for cell, width in zip(cells, widths, strict=True))

    per_page = max(1, (PAGE_LINES - height(frame.columns)) * len(rows) // sum(map(height, rows)))
    per_page = math.ceil(len(rows) / math.ceil(len(rows) / per_page))
    for start in range(0, len(rows), per_page):
        body = map(line, rows[start : start + per_page])
        opening = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", line(frame.columns), r"\midrule"]
        yield "\n".join([*opening, *body, r"\bottomrule", r"\end{tabular}"])


def _length(text: str) -> int:
    """Capitals are about half as wide again as other characters."""
    return len(text) + sum(map(str.isupper, text)) // 2


def _widths(headings: Sequence[str], columns: Sequence[Sequence[str]], is_figure: Sequence[bool]) -> list[int]:
    """Return each column's width in characters. Figures keep theirs, and text gives way."""
    widths = [
        max(
            min(max(map(_length, cells)), WIDEST_TEXT),
            min(max(map(len, heading.split() or [""])) + 1, NARROWEST_TEXT + 2),
        )
        for heading, cells in zip(headings, columns, strict=True)
    ]
    texts = [place for place, figure in enumerate(is_figure) if not figure]
    while (
        sum(widths) + GUTTER * len(widths) > PAGE_WIDTH
        and widths[widest := max(texts, key=widths.__getitem__)] > NARROWEST_TEXT
    ):
        widths[widest] -= 1
    return widths

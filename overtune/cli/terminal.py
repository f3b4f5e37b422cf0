"""Print to the terminal with markup disabled and control characters removed, since text may come from users."""

import re
from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
# Progress goes to standard error, so that results can be piped.
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
UNLIMITED_WIDTH = 10_000


def printable(text: object) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text))


def print_out(text: str = "") -> None:
    out.print(printable(text))


def print_err(text: str) -> None:
    err.print(printable(text))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[int] = ()) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for position, header in enumerate(headers):
        table.add_column(printable(header), justify="right" if position in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if out.is_terminal else UNLIMITED_WIDTH
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)

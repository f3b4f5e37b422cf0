"""Arguments that several commands take."""

import re
from typing import Annotated

import typer

from overtune_runner.core.errors import OvertuneError

DEFAULT_STORE = "results"
# A scheduler retries on some exit codes and not on others.
EXIT_BAD_INPUT, EXIT_INCOMPLETE, EXIT_UNAVAILABLE = 2, 3, 75

Study = Annotated[str, typer.Argument(metavar="STUDY", help="A study file, or a submitted study's stored:ID.")]
Store = Annotated[
    str, typer.Option("--store", envvar="OVERTUNE_STORE", metavar="DIR|s3://...", help="Where results are kept.")
]
StudyName = Annotated[
    str | None, typer.Option("--study", metavar="NAME", help="The study's name, if the store holds several.")
]
Repetitions = Annotated[
    int | None, typer.Option(min=0, help="Use at most this many repetitions of each experiment. 0 means all.")
]
Jobs = Annotated[int | None, typer.Option(min=1, help="The number of processes. [default: all usable cores]")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Replace = Annotated[bool, typer.Option("--replace", help="Take the place of another study of the same name.")]


def parse_shard(shard: str) -> tuple[int, int]:
    """Return I and N of --shard I/N. Shard 0 is shard N, so that schedulers which count from 0 cover all too."""
    parts = re.fullmatch(r"(\d{1,6})/(\d{1,6})", shard.strip())
    index, count = map(int, parts.groups()) if parts else (0, 0)
    if not count or index > count:
        raise OvertuneError(f"--shard takes I/N with I from 1 to N, such as 3/40, got {shard!r}.")
    return index or count, count

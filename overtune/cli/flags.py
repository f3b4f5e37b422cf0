"""Arguments that several commands take."""

from typing import Annotated

import typer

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

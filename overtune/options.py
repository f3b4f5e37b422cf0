"""Arguments that several commands take."""

from typing import Annotated

import typer

DEFAULT_STORE = "results"
# A scheduler retries on some exit codes and not on others.
EXIT_BAD_INPUT, EXIT_INCOMPLETE, EXIT_UNAVAILABLE = 2, 3, 75

StudyArgument = Annotated[
    str,
    typer.Argument(metavar="STUDY", help="A study file, or the stored:ID of a submitted one."),
]
StoreOption = Annotated[
    str,
    typer.Option("--store", envvar="OVERTUNE_STORE", metavar="DIR|s3://...", help="Where results are kept."),
]
StudyNameOption = Annotated[
    str | None, typer.Option("--study", metavar="NAME", help="The study's name, if the store holds several.")
]
RepetitionsOption = Annotated[
    int | None, typer.Option(min=0, help="At most this many repetitions in each experiment. 0 means all.")
]
JobsOption = Annotated[int | None, typer.Option(min=1, help="Worker processes. [default: all usable cores]")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
SeparatorOption = Annotated[str | None, typer.Option(help="What separates cells, if it is ambiguous.")]
DecimalOption = Annotated[str | None, typer.Option(metavar=".|,", help="The decimal mark, if it is ambiguous.")]
SheetOption = Annotated[str | None, typer.Option(help="A workbook's sheet, if several could be meant.")]
EncodingOption = Annotated[str | None, typer.Option(help="Such as cp1250, for a text file in a rarer encoding.")]
QuotesOption = Annotated[
    bool | None,
    typer.Option("--quotes/--no-quotes", help="Whether quotes enclose cells or are text, if it is ambiguous."),
]
ReplaceOption = Annotated[bool, typer.Option("--replace", help="Take the place of another study of the same name.")]

"""The flags that say how to read a data file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated

import typer

from overtune_runner.core.errors import OPTIONS_ARE_FLAGS, OvertuneError
from overtune_runner.study.table_options import ReadOptions, checked_options

DataFile = Annotated[Path, typer.Argument(metavar="DATA", help="A CSV, TSV, xlsx, Parquet or ARFF file.")]
READING_FLAGS = {
    "separator": (str, "CHARACTER", "The character between cells, if it is ambiguous."),
    "decimal": (str, ".|,", "The decimal mark, if it is ambiguous."),
    "sheet": (str, "NAME", "The workbook's sheet to read, if several could be meant."),
    "encoding": (str, "NAME", "The text's encoding, such as cp1250, if it is a rare one."),
    "quotes": (bool, None, "Whether quotes enclose cells or are ordinary text, if it is ambiguous."),
    "date_format": (str, "PATTERN", "The format of dates, such as %d/%m/%Y, if it is ambiguous."),
    "last_year": (int, "YEAR", "The latest year that two digits can stand for, if it is ambiguous."),
}


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Add the reading flags to a command, which gets their values through `from_flags`."""

    def with_flags(**values: object) -> None:
        command(**{key: value for key, value in values.items() if key not in READING_FLAGS})

    added = [
        Parameter(key, Parameter.KEYWORD_ONLY, default=typer.Option(None, metavar=metavar, help=text), annotation=kind)
        for key, (kind, metavar, text) in READING_FLAGS.items()
    ]
    with_flags.__signature__ = Signature([*signature(command).parameters.values(), *added])  # type: ignore[attr-defined]
    return with_flags


def from_flags[Options: ReadOptions](context: typer.Context, kind: type[Options], **others: object) -> Options:
    """Validate the command's flags that are fields of `kind`. Later messages spell options as flags."""
    OPTIONS_ARE_FLAGS.set(True)
    return checked_options(kind, **{k: v for k, v in context.params.items() if k in kind.model_fields} | others)


@contextmanager
def naming_file(path: object) -> Iterator[None]:
    try:
        yield
    except OvertuneError as error:
        raise type(error)(f"{path}: {error}") from None

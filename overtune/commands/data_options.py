"""A data file's options, which a study gives as keys and a command as flags."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from overtune_runner.errors import OvertuneError
from overtune_runner.study.reading import Options, checked_options
from overtune_runner.study.spec import DatasetSpec

KEYS = [*DatasetSpec.model_fields, "metric", "positive", "iterations", "minutes"]
OPTION = re.compile(rf"`({'|'.join(KEYS)})(?:: ([^`]+))?`")


def checked(kind: type[Options], **values: Any) -> Options:
    with in_option_words(None):
        return checked_options(kind, **values)


def as_flags(text: str) -> str:
    """Rewrites `date_format: X` as --date-format X, and `quotes: false` as --no-quotes."""

    def flag(found: re.Match[str]) -> str:
        key, value = found[1].replace("_", "-"), found[2] or ""
        return {"true": f"--{key}", "false": f"--no-{key}"}.get(value, f"--{key} {value}".strip())

    return OPTION.sub(flag, text)


@contextmanager
def in_option_words(path: object) -> Iterator[None]:
    """Names the file in any error, and its options as flags."""
    try:
        yield
    except OvertuneError as error:
        raise type(error)(f"{path}: {as_flags(str(error))}" if path else as_flags(str(error))) from None

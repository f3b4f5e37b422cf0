"""A data file's options, which a study gives as keys and a command as flags."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import ValidationError

from overtune_runner.errors import OvertuneError
from overtune_runner.study.reading import reason_of
from overtune_runner.study.spec import DatasetSpec, ReadOptions

Options = TypeVar("Options", bound=ReadOptions)
OPTION = re.compile(
    rf"`({'|'.join([*DatasetSpec.model_fields, 'metric', 'positive', 'keep', 'iterations', 'minutes'])})(?:: ([^`]+))?`"
)


def checked(kind: type[Options], **values: Any) -> Options:
    with in_option_words(None):
        try:
            return kind(**{key: value for key, value in values.items() if value is not None})
        except ValidationError as invalid:
            error = invalid.errors()[0]
            raise OvertuneError("".join(f"`{key}`: " for key in error["loc"][:1]) + reason_of(error)) from None


@contextmanager
def in_option_words(path: object) -> Iterator[None]:
    """Names the file in any error, and rewrites `date_format: X` as --date-format X."""
    try:
        yield
    except OvertuneError as error:
        message = OPTION.sub(lambda key: f"--{key[1].replace('_', '-')} {key[2] or ''}".strip(), str(error))
        raise type(error)(f"{path}: {message}" if path else message) from None

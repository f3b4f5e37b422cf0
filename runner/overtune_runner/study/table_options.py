"""The options for reading a table, which a study gives as keys, a command as flags and an estimator as parameters."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from overtune_runner.core.errors import OvertuneError, option
from overtune_runner.core.spec import Spec, one_of


def _one_character(given: object) -> str:
    separator = "\t" if given in ("\\t", "tab") else str(given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise ValueError(f"must be one ASCII character other than a quote or a line break, got {given!r}.")
    return separator


class ReadOptions(Spec):
    """Options that resolve what a text file leaves ambiguous."""

    separator: Annotated[str, BeforeValidator(_one_character)] | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    quotes: bool | None = None
    last_year: Annotated[int, Field(ge=1900, le=2200)] | None = None
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()


class ColumnOptions(ReadOptions):
    """Options that give each of a table's columns its role."""

    target: str | None = None
    task: Annotated[str, one_of("task", ("classification", "regression"))] | None = None
    class_case: Annotated[str, one_of("class_case", ("keep", "merge"))] | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    # Columns that shape the splits, and are not features.
    group: str | None = None
    time: str | None = None

    @model_validator(mode="after")
    def _check_split(self) -> Self:
        if self.group and self.time:
            raise ValueError(
                f"give {option('group')} if the model will meet new groups, "
                f"or {option('time')} if it will meet later rows, not both."
            )
        return self


def reason_of(error: ErrorDetails) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "missing":
        return "this key is required."
    if error["type"] == "too_short":
        return "list at least one."
    return f"{error['msg'].replace('Input should', 'must')}, got {error['input']!r:.60}."


def checked_options[Options: ReadOptions](kind: type[Options], **values: Any) -> Options:
    """Validate options from a command or from Python, where None means that an option was not given."""
    try:
        return kind(**{key: value for key, value in values.items() if value is not None})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise OvertuneError("".join(f"{option(str(key))}: " for key in error["loc"][:1]) + reason_of(error)) from None

"""What all parts of a study file have in common."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from overtune_runner.errors import unknown


def one_of(kind: str, choices: Iterable[str]) -> BeforeValidator:
    def check(value: object) -> str:
        name = str(value).strip().lower()
        if name not in choices:
            raise ValueError(unknown(kind, value, choices))
        return name

    return BeforeValidator(check)


def not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, got {value!r}.")
    return value


Count = Annotated[int, BeforeValidator(not_boolean), Field(ge=1)]
Label = Annotated[str, Field(min_length=1, max_length=100)]
# YAML reads true and 1 as what they look like, and a class is text.
ClassName = Annotated[str, BeforeValidator(lambda name: str(name).lower() if isinstance(name, bool) else name)]


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)
    # The key that a bare value stands for, as `bo` stands for `{name: bo}`.
    shorthand: ClassVar[str | None] = None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {cls.shorthand: given} if cls.shorthand else given
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return given

    def _refuse(self, keys: Iterable[str], reason: str) -> None:
        for key in keys:
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"`{key}` {reason}.")

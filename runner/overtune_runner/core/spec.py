"""What all parts of a study file have in common."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from overtune_runner.core.errors import unknown_choice


def chosen(kind: str, choices: Iterable[str], value: object) -> str:
    if (name := str(value).strip().lower()) not in choices:
        raise ValueError(unknown_choice(kind, value, choices))
    return name


def one_of(kind: str, choices: Iterable[str]) -> BeforeValidator:
    return BeforeValidator(lambda value: chosen(kind, choices, value))


def not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, got {value!r}.")
    return value


Count = Annotated[int, BeforeValidator(not_boolean), Field(ge=1)]
Label = Annotated[str, Field(min_length=1, max_length=100)]
# YAML reads true and 1 as a boolean and a number, but a class name is always text.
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
            if key not in cls.known_keys():
                raise ValueError(unknown_choice("key", key, cls.known_keys()))
        return given

    @classmethod
    def known_keys(cls) -> list[str]:
        return list(cls.model_fields)

    def _refuse(self, keys: Iterable[str], reason: str) -> None:
        for key in keys:
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"`{key}` {reason}.")


def by_name(kind: str, classes: Mapping[str, type[Spec]]) -> BeforeValidator:
    """Validate an entry, such as `cv` or `{name: cv, folds: 5}`, as the class that its name picks."""

    def validate(given: Any, info: ValidationInfo) -> Spec:
        if isinstance(given, Spec):
            return given
        given = given if isinstance(given, dict) else {"name": given}
        if (name := given.get("name", given.get("plugin") and "plugin")) is None:
            raise ValueError(f"each {kind} needs a `name`. Choices: {', '.join(classes)}.")
        name = chosen(kind, classes, name)
        for key in given.keys() - classes[name].known_keys():
            if takers := [other for other in classes if key in classes[other].known_keys()]:
                raise ValueError(f"`{key}` applies to {', '.join(takers)}, not to {name}.")
        return classes[name].model_validate(given | {"name": name}, context=info.context)

    return BeforeValidator(validate)

"""Small files that a study names. They are identified by content, and reach other machines through the store."""

import hashlib
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, Field, SerializationInfo, ValidationInfo, field_serializer, model_validator

from overtune_runner.core.errors import OvertuneError, unknown_choice
from overtune_runner.core.ids import file_hash
from overtune_runner.core.spec import Spec
from overtune_runner.study.plugin_uses import uses_of

if TYPE_CHECKING:
    from overtune_runner.storage.store import Store

FOR_ID = {"id": True}
MAX_BYTES = 50_000_000


class AttachedFile(Spec):
    shorthand = "path"
    path: str
    sha256: str = ""

    @model_validator(mode="wrap")
    @classmethod
    def _pin(cls, given: Any, validate: Any, info: ValidationInfo) -> Any:
        file = validate(given)
        # A study that comes from a store is pinned already, and its files are not on this machine.
        if not info.context:
            return file
        file = file.model_copy(update=pin_path(info.context["folder"], file.path))
        if Path(file.path).stat().st_size > MAX_BYTES:
            raise ValueError(f"{file.path} is over the limit of 50 MB.")
        return file._with_uses()

    def _with_uses(self) -> Self:
        return self

    @field_serializer("path")
    def _without_folder(self, path: str, info: SerializationInfo) -> str:
        name = PurePath(path).name
        return (
            "" if info.context == FOR_ID else str((info.context or {}).get("paths", {}).get((name, self.sha256), name))
        )

    @property
    def key(self) -> str:
        return f"files/{self.sha256}"

    def stage(self, store: Store) -> None:
        store.write(self.key, self.read(store))

    def read(self, store: Store | None) -> bytes:
        content = store.read(self.key) if store else None
        if not self._is(content) and Path(self.path).is_file():
            content = Path(self.path).read_bytes()
        if content is None or not self._is(content):
            raise OvertuneError(
                f"{self.path} is missing or corrupt in the store. Run `overtune stage` where the file is."
            )
        return content

    def _is(self, content: bytes | None) -> bool:
        return content is not None and hashlib.sha256(content).hexdigest() == self.sha256


class Plugin(AttachedFile):
    """A reference to an object in a user's Python file, written as FILE.py:NAME."""

    attribute: str
    # The modules, data files and packages that it depends on, each with its hash or version. Filled in on reading.
    uses: dict[str, str] = Field(default={}, exclude_if=lambda uses: not uses)

    def __hash__(self) -> int:
        return hash((self.sha256, self.attribute))

    def _with_uses(self) -> Self:
        return self.model_copy(update={"uses": uses_of(Path(self.path).read_bytes(), Path(self.path).parent)})

    def check_unchanged(self, source: bytes) -> None:
        """Raise an error if a dependency has changed since the study was read.

        A dependency that this machine lacks is ignored, as the plug-in may not need it here.
        """
        for name, found in uses_of(source, Path(self.path).parent, required=False).items():
            if self.uses.get(name, found) != found:
                raise OvertuneError(
                    f"{PurePath(self.path).name} uses the {name}, which is not as when the study was read."
                )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return given
        path, _, attribute = str(given).rpartition(":")
        if not (path.endswith(".py") and attribute.isidentifier()):
            raise ValueError(f"write a plug-in as FILE.py:NAME, got {given!r}.")
        return {"path": path, "attribute": attribute}


def attached_files(part: object) -> list[AttachedFile]:
    if isinstance(part, AttachedFile):
        return [part]
    children = vars(part).values() if isinstance(part, BaseModel) else part if isinstance(part, list | tuple) else ()
    return [file for child in children for file in attached_files(child)]


def pin_path(folder: Path, path: str) -> dict[str, str]:
    """Return the file's full path and content hash. Raise ValueError if it cannot be read."""
    file = (folder / Path(path).expanduser()).resolve()
    try:
        return {"path": str(file), "sha256": file_hash(file)}
    except FileNotFoundError:
        reason = unknown_choice("file", file.name, sorted(near.name for near in file.parent.glob("*.*")))
        raise ValueError(f"in {file.parent}, {reason}") from None
    except OSError as error:
        raise ValueError(f"cannot read {file}: {error.strerror}.") from None

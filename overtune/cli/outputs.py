"""Writes what --out names, and replaces only what overtune itself wrote there for the same thing.

A hidden receipt beside the output holds its purpose and the hash of each file, so an edited file counts as the user's.
"""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from overtune_runner.core.errors import OvertuneError, from_os_error
from overtune_runner.core.ids import file_hash

HIDDEN = ".overtune-"


@dataclass(frozen=True)
class Output:
    folder: Path
    # The label distinguishes this output's receipt from others in the folder.
    label: str
    # What the output holds, as in "the report of the study a".
    purpose: str

    @classmethod
    def of_file(cls, path: Path, purpose: str) -> Output:
        return cls(path.parent, path.name, purpose)

    def check(self, names: Iterable[str], alone: bool = False) -> None:
        """Raise an error if one of these files would be overwritten or, with `alone`, if the folder has other files."""
        try:
            nearest = next(path for path in (self.folder, *self.folder.absolute().parents) if os.path.lexists(path))
            if not nearest.is_dir() or not os.access(nearest, os.W_OK):
                raise OvertuneError(f"Cannot write to {nearest}, as it is not a writable folder. Give another --out.")
            purpose, own = self._own_files()
            if own and purpose != self.purpose:
                raise OvertuneError(
                    f"{self.folder / own[0]} belongs to {purpose}, and this is {self.purpose}. "
                    "Give another --out, or remove it first."
                )
            if alone and not own and any(not path.name.startswith(HIDDEN) for path in self.folder.glob("*")):
                raise OvertuneError(f"{self.folder} is not empty. Remove it, or give another --out.")
            for name in names:
                if name not in own and os.path.lexists(path := self.folder / name):
                    raise OvertuneError(
                        f"{path} exists, and overtune did not write it or it has changed since. "
                        "Give another --out, or remove it first."
                    )
        except OSError as error:
            raise from_os_error(f"Cannot write to {self.folder}", error) from None

    @contextmanager
    def written(self) -> Iterator[Path]:
        """Yield an empty folder to write into, and move its files into place once all are written."""
        self.check([])
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=HIDDEN, dir=self.folder) as scratch:
                yield Path(scratch)
                self._move_in(Path(scratch))
        except OSError as error:
            raise from_os_error(f"Cannot write to {self.folder}", error) from None

    def _move_in(self, scratch: Path) -> None:
        hashes = {str(path.relative_to(scratch)): file_hash(path) for path in scratch.rglob("*") if path.is_file()}
        self.check(hashes)
        earlier = {name: file_hash(self.folder / name) for name in self._own_files()[1]}
        # The earlier hashes are kept too, so that a rerun recognizes every file if this stops halfway.
        receipt = {"purpose": self.purpose, "files": sorted({*hashes.items(), *earlier.items()})}
        (draft := scratch / self._receipt.name).write_text(json.dumps(receipt))
        draft.replace(self._receipt)
        for name in earlier.keys() - hashes.keys():
            (self.folder / name).unlink()
        for name in hashes:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(self.folder / name)

    def _own_files(self) -> tuple[str, list[str]]:
        """Return the receipt's purpose, and the names of its files that are unchanged since they were written."""
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            receipt, inside = json.loads(self._receipt.read_bytes()), self.folder.resolve()
            paths = ((name, sha256, self.folder / name) for name, sha256 in receipt["files"])
            present = ((name, sha256, path) for name, sha256, path in paths if path.is_file())
            own = [
                name
                for name, sha256, path in present
                if path.resolve().is_relative_to(inside) and file_hash(path) == sha256
            ]
            return receipt["purpose"], own
        return self.purpose, []

    @property
    def _receipt(self) -> Path:
        return self.folder / f"{HIDDEN}{self.label}.json"

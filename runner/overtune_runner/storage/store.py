"""The store: a folder or an S3 prefix, behind one interface whose writes are atomic."""

import fcntl
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import LocalStore, S3Store

from overtune_runner.core.errors import OvertuneError, UnavailableError, from_os_error

if TYPE_CHECKING:
    from overtune_runner.storage.s3 import Bucket

# Retries last long enough to ride out a restart of the object store without losing a finished run.
PATIENT_SECONDS = 120.0
# A larger object may take a slow link longer to send than a server is otherwise allowed to stay silent.
SMALL_BYTES = 1 << 18
# A large object travels in parts, which bounds the memory and what a broken connection loses. S3 takes 10,000 parts.
PART_BYTES, MAX_PARTS, PARTS_AT_ONCE = 8 << 20, 9_999, 4


class Store:
    def __init__(
        self,
        location: str | os.PathLike[str],
        patience: float = PATIENT_SECONDS,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        """Open a store. `variables` take the place of the AWS_* variables of the environment."""
        self.location = os.fspath(location).rstrip("/") or "/"
        self._patience, self._variables = patience, variables or {}
        self.folder = None if self.location.startswith("s3://") else Path(self.location).expanduser()
        if self.folder and "://" in self.location:
            raise OvertuneError("A store is a folder or an s3://bucket/prefix address.")
        if not self.folder and "@" in self.location.split("/")[2]:
            raise OvertuneError("Give S3 credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")

    def __str__(self) -> str:
        return self.location

    def read(self, key: str) -> bytes | None:
        with self._explained("read", key), suppress(FileNotFoundError):
            return bytes(obstore.get(self._backend, key).bytes())
        return None

    def download(self, key: str, destination: Path) -> None:
        with self._explained("read", key):
            found = obstore.head(self._backend, key)
            with destination.open("wb") as file:
                for start in range(0, found["size"], PART_BYTES):
                    part: Any = {"range": (start, min(start + PART_BYTES, found["size"])), "if_match": found["e_tag"]}
                    file.write(obstore.get(self._backend, key, options=part).bytes())

    def write(self, key: str, content: bytes | Path) -> None:
        with self._explained("write", key):
            if self.folder:
                self.folder.mkdir(parents=True, exist_ok=True)
            size = content.stat().st_size if isinstance(content, Path) else len(content)
            backend = self._backend if self.folder or size <= SMALL_BYTES else self.bucket.connect(for_upload=True)
            part_bytes = max(PART_BYTES, size // MAX_PARTS)
            obstore.put(backend, key, content, chunk_size=part_bytes, max_concurrency=PARTS_AT_ONCE)

    def delete(self, key: str) -> None:
        with self._explained("delete", key), suppress(FileNotFoundError):
            obstore.delete(self._backend, key)

    def version(self, key: str) -> str | None:
        """Return a tag that changes whenever the object does, or None if there is no such object."""
        with self._explained("read", key), suppress(FileNotFoundError):
            return obstore.head(self._backend, key)["e_tag"]
        return None

    def versions(self, prefix: str) -> dict[str, str]:
        """Return the version of every object under `prefix`, by key."""
        with self._explained("list", prefix), suppress(FileNotFoundError):
            pages = obstore.list(self._backend, prefix, chunk_size=1000)
            return {entry["path"]: str(entry["e_tag"]) for page in pages for entry in page}
        return {}

    def move_in(self, key: str, file: Path, expected_version: str | None) -> bool:
        """Move a file of a folder store to `key` unless that has changed, and return whether it was moved."""
        assert self.folder
        with self._explained("write", key), (self.folder / ".lock").open("a") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            if unchanged := self.version(key) == expected_version:
                file.replace(self.folder / key)
            return unchanged

    def write_if(self, key: str, content: bytes, expected_version: str | None) -> bool:
        """Write a small object to a bucket unless it has changed, and return whether it was written."""
        with self._explained("write", key), suppress(AlreadyExistsError, PreconditionError):
            mode: Any = {"e_tag": expected_version} if expected_version else "create"
            # A conditional write is not retried, so it must not meet a pooled connection that has closed.
            obstore.put(self.bucket.connect(), key, content, mode=mode)
            return True
        return False

    @cached_property
    def bucket(self) -> Bucket:
        # boto3 takes a while to import, and a folder has no use for it.
        from overtune_runner.storage.s3 import Bucket

        return Bucket(self.location, self._patience, self._variables)

    @cached_property
    def _backend(self) -> LocalStore | S3Store:
        # A missing folder raises FileNotFoundError: reading must not create a store.
        return LocalStore(self.folder.resolve(strict=True)) if self.folder else self.bucket.connect()

    @contextmanager
    def _explained(self, action: str, key: str) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            failure = f"Cannot {action} {self.location}/{key}"
            # obstore gives a folder's error number only in its text.
            number = re.search(r"\(os error (\d+)\)", str(error)) if self.folder else None
            if found := int(number[1]) if number else getattr(error, "errno", None):
                raise from_os_error(failure, OSError(found, os.strerror(found))) from None
            if self.folder:
                raise UnavailableError(f"{failure}: {str(error).splitlines()[0]}") from None
            from overtune_runner.storage.s3 import from_s3_error

            raise from_s3_error(failure, error) from None

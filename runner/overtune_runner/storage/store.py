"""The store: a folder or an S3 prefix, behind one interface whose writes are atomic."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import obstore
from obstore.exceptions import (
    AlreadyExistsError,
    BaseError,
    PermissionDeniedError,
    PreconditionError,
    UnauthenticatedError,
)
from obstore.store import LocalStore, S3Store

from overtune_runner.core.errors import OvertuneError, UnavailableError, from_os_error, without_password

# Retries last long enough to ride out a restart of the object store without losing a finished run.
PATIENT_SECONDS = 120.0


class Store:
    def __init__(
        self,
        location: str | os.PathLike[str],
        patience: float = PATIENT_SECONDS,
        s3_options: dict[str, Any] | None = None,
    ) -> None:
        """Open a store. `s3_options` override the AWS_* variables, and have their names in lower case."""
        self.location = os.fspath(location).rstrip("/") or "/"
        self._patience, self._s3_options = patience, s3_options or {}
        self.folder = None if self.location.startswith("s3://") else Path(self.location).expanduser()
        if self.folder and "://" in self.location:
            raise OvertuneError("A store is a folder or an s3://bucket/prefix address.")
        if not self.folder and "@" in self.location.split("/")[2]:
            raise OvertuneError("Give S3 credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
        self._opened: LocalStore | S3Store | None = None

    def __str__(self) -> str:
        return self.location

    def read(self, key: str) -> bytes | None:
        with self._explained("read", key), suppress(FileNotFoundError):
            return bytes(obstore.get(self._backend(), key).bytes())
        return None

    def download(self, key: str, destination: Path) -> None:
        with self._explained("read", key):
            if self.folder:
                # The kernel's own copy is several times faster, and a warehouse can be a gigabyte.
                shutil.copyfile(self.folder / key, destination)
                return
            with destination.open("wb") as file:
                file.writelines(obstore.get(self._backend(), key).stream())

    def write(self, key: str, content: bytes | Path) -> None:
        with self._explained("write", key):
            if self.folder:
                self.folder.mkdir(parents=True, exist_ok=True)
            obstore.put(self._backend(), key, content)

    def delete(self, key: str) -> None:
        with self._explained("delete", key), suppress(FileNotFoundError):
            obstore.delete(self._backend(), key)

    def version(self, key: str) -> str | None:
        """Return a tag that changes whenever the object does, or None if there is no such object."""
        with self._explained("read", key), suppress(FileNotFoundError):
            return obstore.head(self._backend(), key)["e_tag"]
        return None

    def versions(self, prefix: str) -> dict[str, str]:
        """Return the version of every object under `prefix`, by key."""
        with self._explained("list", prefix), suppress(FileNotFoundError):
            pages = obstore.list(self._backend(), prefix, chunk_size=1000)
            return {entry["path"]: str(entry["e_tag"]) for page in pages for entry in page}
        return {}

    def replace(self, key: str, file: Path, expected_version: str | None) -> bool:
        """Move `file` to `key` unless the object has changed, and return whether it was moved.

        In a folder store, `file` must be inside the folder.
        """
        with self._explained("write", key):
            if not self.folder:
                with suppress(AlreadyExistsError, PreconditionError):
                    mode: Any = {"e_tag": expected_version} if expected_version else "create"
                    # A conditional write is not retried, so it must not meet a pooled connection that has closed.
                    obstore.put(self._open_s3(), key, file, mode=mode)
                    return True
                return False
            with (self.folder / ".lock").open("a") as lock:
                fcntl.lockf(lock, fcntl.LOCK_EX)
                if unchanged := self.version(key) == expected_version:
                    file.replace(self.folder / key)
                return unchanged

    def _backend(self) -> LocalStore | S3Store:
        if self._opened is None:
            # A missing folder raises FileNotFoundError: reading must not create a store.
            self._opened = LocalStore(self.folder.resolve(strict=True)) if self.folder else self._open_s3()
        return self._opened

    def _open_s3(self) -> S3Store:
        options = dict(self._s3_options)
        endpoint = options.pop("aws_endpoint_url", os.environ.get("AWS_ENDPOINT_URL", ""))
        return S3Store.from_url(
            self.location,
            **options | ({"endpoint": endpoint} if endpoint else {}),
            client_options={
                "allow_http": endpoint.startswith("http://"),
                "timeout": timedelta(minutes=15),
                "read_timeout": timedelta(seconds=30),
            },
            retry_config={
                "max_retries": 100,
                "retry_timeout": timedelta(seconds=self._patience),
                "backoff": {"base": 2, "init_backoff": timedelta(seconds=0.2), "max_backoff": timedelta(seconds=5)},
            },
        )

    @contextmanager
    def _explained(self, action: str, key: str) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            # obstore gives a folder's error number only in its text.
            number = re.search(r"\(os error (\d+)\)", str(error))
            if self.folder and (found := int(number[1]) if number else getattr(error, "errno", None)):
                raise from_os_error(
                    f"Cannot {action} {self.location}/{key}", OSError(found, os.strerror(found))
                ) from None
            # S3's error bodies echo the access key, so only their code is passed on.
            code = re.search(r"<Code>(\w+)</Code>", str(error))
            reason = code[1] if code else str(error).partition("\n")[0].partition("<")[0]
            refused = isinstance(error, PermissionDeniedError | UnauthenticatedError | PermissionError)
            kind = OvertuneError if refused or reason == "NoSuchBucket" else UnavailableError
            raise kind(f"Cannot {action} {self.location}/{key}: {without_password(reason)}") from None

"""Where a store keeps its warehouse, and how a new build takes the place of the last.

A folder holds one file, which a rename replaces. A bucket cannot replace a large object on a condition, so there each
build gets a key of its own, and a small pointer names the current one.
"""

import re
import secrets
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from platformdirs import user_cache_path

from overtune_runner.core.errors import OvertuneError, UnavailableError
from overtune_runner.core.ids import digest
from overtune_runner.storage.conditional_writes import check_conditional_writes
from overtune_runner.storage.store import Store

# A bucket that has no pointer has its warehouse here too, as one that was copied from a folder does.
WAREHOUSE_KEY = "warehouse.duckdb"
POINTER_KEY, BUILDS = "warehouse.txt", "warehouses"
# The number counts the builds that have been current, up to and including this one.
BUILD_KEY = re.compile(rf"{BUILDS}/(\d+)-[0-9a-f]+\.duckdb")
_downloading = Lock()


class NoWarehouseError(OvertuneError):
    pass


@dataclass(frozen=True)
class Build:
    key: str
    # The version of the object that a later build replaces: the pointer, or else the warehouse itself.
    version: str


def current_build(store: Store) -> Build | None:
    # The version is read first. If the pointer moves in between, a swap that rests on this reading fails.
    if not store.folder and (version := store.version(POINTER_KEY)):
        key = (store.read(POINTER_KEY) or b"").decode(errors="replace").strip()
        return Build(key if BUILD_KEY.fullmatch(key) else f"{BUILDS}/none", version)
    return Build(WAREHOUSE_KEY, version) if (version := store.version(WAREHOUSE_KEY)) else None


def warehouse_file(store: Store) -> Path:
    """Return the local path of the current warehouse. A bucket's warehouse is downloaded once per build."""
    with _downloading:
        while build := current_build(store):
            try:
                return store.folder / build.key if store.folder else _downloaded(store, build)
            except OvertuneError:
                # Newer builds can remove this one before a slow link has delivered it.
                if current_build(store) != build:
                    continue
                if store.version(build.key):
                    raise
                break
    raise NoWarehouseError(f"{store} has no warehouse yet. `overtune run STUDY` or `overtune build` makes it.")


def swap_in(store: Store, file: Path, last: Build | None) -> bool:
    """Move `file` into the store as its warehouse, and return True, unless another build has replaced `last`."""
    if store.folder:
        return store.move_in(WAREHOUSE_KEY, file, last.version if last else None)
    if current_build(store) != last:
        return False
    key = f"{BUILDS}/{_number(last.key) + 1 if last else 1}-{secrets.token_hex(8)}.duckdb"
    store.write(key, file)
    store.write_if(POINTER_KEY, key.encode(), last.version if last and last.key != WAREHOUSE_KEY else None)
    # The pointer has the last word, as a write whose answer was lost is refused when it is sent again.
    if (current := current_build(store)) and current.key == key:
        with suppress(OSError):
            _keep_in_cache(store, current, file)
        return True
    with suppress(OvertuneError):
        store.delete(key)
    if current == last:
        check_conditional_writes(store)
    return False


def remove_superseded(store: Store, last: Build | None) -> list[str]:
    """Remove the builds that can never be current again, and return a warning if the bucket does not allow it.

    The build before the current one stays, as someone may be downloading it. So does any with a higher number, which
    is still in the race.
    """
    if store.folder or not (current := current_build(store)):
        return []
    spared = (current.key, last and last.key)
    dead = [key for key in store.versions(BUILDS) if 0 < _number(key) <= _number(current.key) and key not in spared]
    try:
        for key in dead + [WAREHOUSE_KEY] * (WAREHOUSE_KEY in spared[1:]):
            store.delete(key)
    except OvertuneError as error:
        return [f"{error}. Earlier builds of the warehouse stay in the bucket until s3:DeleteObject is granted."]
    return []


def _number(key: str) -> int:
    return int(found[1]) if (found := BUILD_KEY.fullmatch(key)) else 0


def _cached(store: Store, build: Build) -> Path:
    """Return a build's place in the cache. An address can change with each port-forward, so it is not part of it."""
    folder = user_cache_path("overtune") / digest(store.location)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / f"{digest(build.key, build.version)}.duckdb"


def _downloaded(store: Store, build: Build) -> Path:
    try:
        if not (file := _cached(store, build)).exists():
            with tempfile.TemporaryDirectory(dir=file.parent) as partial:
                store.download(build.key, Path(partial, "download"))
                _keep_in_cache(store, build, Path(partial, "download"))
    except OSError as error:
        raise UnavailableError(f"Cannot keep a copy of the warehouse in the cache folder: {error.strerror}.") from None
    return file


def _keep_in_cache(store: Store, build: Build, file: Path) -> None:
    place = _cached(store, build)
    for outdated in place.parent.glob("*.duckdb"):
        outdated.unlink(missing_ok=True)
    # A move from another disk is a copy, which no reader may see half done.
    with tempfile.TemporaryDirectory(dir=place.parent) as partial:
        Path(shutil.move(file, partial)).replace(place)

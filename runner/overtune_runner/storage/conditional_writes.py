"""Finds out whether a bucket's conditional writes work, as racing builds of the warehouse need them to."""

import secrets
from contextlib import suppress

from overtune_runner.core.errors import OvertuneError, UnavailableError
from overtune_runner.storage.store import Store


def check_conditional_writes(store: Store) -> None:
    """Try a create and a replace, each where it must succeed and where it must not."""
    key = f"submitted/check-{secrets.token_hex(8)}"
    try:
        fault = _first_fault(store, key)
    except UnavailableError:
        raise
    except OvertuneError as error:
        # A plain write tells a server without conditions from a key that may not write at all.
        store.write(key, b"")
        fault = f"it rejects them ({str(error).rpartition(': ')[2]})"
    finally:
        with suppress(OvertuneError):
            store.delete(key)
    if fault:
        raise OvertuneError(
            f"The server of {store} lacks S3's conditional writes: {fault}. They keep an older build of the warehouse "
            "from replacing a newer one. Use a server that has them, such as AWS S3 or SeaweedFS."
        )


def _first_fault(store: Store, key: str) -> str | None:
    if not store.write_if(key, b"first", None):
        return "it refuses to create a new object with If-None-Match"
    first = store.version(key)
    if store.write_if(key, b"second", None):
        return "it ignores If-None-Match, and overwrites an existing object"
    if not store.write_if(key, b"third", first):
        return "it refuses to replace an unchanged object with If-Match"
    if store.write_if(key, b"fourth", first):
        return "it ignores If-Match, and overwrites an object that has changed"
    return None

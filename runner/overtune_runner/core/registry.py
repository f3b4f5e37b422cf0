"""Tables of named things, in which a new one takes a single line."""

from pkgutil import resolve_name
from typing import Any


def registered(package: str | None, **places: str) -> dict[str, Any]:
    """Import each "module:NAME" from the package, and return the objects under their keys."""
    return {key: resolve_name(f"{package}.{place}") for key, place in places.items()}

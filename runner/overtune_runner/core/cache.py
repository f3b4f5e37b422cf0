"""Results that trials of one run share, in bounded memory."""

import pickle
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

import numpy as np
from cachetools import LRUCache

CACHE_BYTES = 300_000_000


class Cache:
    def __init__(self, capacity: int = CACHE_BYTES) -> None:
        self._entries: LRUCache[Hashable, Any] = LRUCache(capacity, getsizeof=_size)

    def get[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        if key in self._entries:
            found: T = self._entries[key]
            return found
        value = compute()
        with suppress(ValueError):  # The value is larger than the whole cache.
            self._entries[key] = value
        return value


def _size(value: object) -> int:
    overhead = 200
    if isinstance(value, np.ndarray):
        return overhead + value.nbytes
    if isinstance(value, tuple | list):
        return overhead + sum(map(_size, value))
    return overhead + len(pickle.dumps(value))

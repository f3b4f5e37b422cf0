"""Keeps the workers of a container below its memory limit.

Kubernetes kills the whole container at that limit, so a greedy trial would take its shard down at every try.
"""

from pathlib import Path

import psutil

# These are the limit's files under control groups of versions 2 and 1.
LIMIT_FILES = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
# The rest allows for what a trial takes between two readings.
USABLE_SHARE = 0.85


def container_limit() -> int | None:
    """Return the bytes that this container may use, or None if it may use all of the machine's."""
    limits = (file.read_text().strip() for file in LIMIT_FILES if file.exists())
    return next((int(n) for n in limits if n.isdigit() and int(n) < psutil.virtual_memory().total), None)


class SharedMemory:
    """The latest readings of the workers that share one limit. Each worker's supervisor has a thread of its own."""

    def __init__(self, limit: int | None) -> None:
        self.limit = limit
        self._used: dict[object, int] = {}

    def must_yield(self, supervisor: object, used: int) -> bool:
        """Record a worker's memory, and return whether the container is nearly full and this worker is the largest."""
        self._used[supervisor] = used
        if self.limit is None or used < max(each := list(self._used.values())):
            return False
        return sum(each) + psutil.Process().memory_info().rss > USABLE_SHARE * self.limit

    def forget(self, supervisor: object) -> None:
        self._used.pop(supervisor, None)

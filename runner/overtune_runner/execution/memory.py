"""Keeps the workers of a container below its memory limit.

Kubernetes kills the whole container at that limit, so a greedy trial would take its shard down at every try.
"""

import os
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

    def __init__(self, limit: float | None) -> None:
        self._limit = limit
        self._used: dict[int, int] = {}

    def must_yield(self, pid: int) -> bool:
        """Read a worker's memory, and return whether the container is nearly full and this worker is the largest."""
        if self._limit is None:
            return False
        self._used[pid] = used = private_bytes(pid)
        each = list(self._used.values())
        return used >= max(each) and sum(each) + private_bytes(os.getpid()) > USABLE_SHARE * self._limit

    def forget(self, pid: int) -> None:
        self._used.pop(pid, None)


def private_bytes(pid: int) -> int:
    """Return a process's memory without its libraries' pages, which all share and the kernel can drop."""
    try:
        memory = psutil.Process(pid).memory_info()
    except psutil.Error:  # The worker has died, which its supervisor is about to see.
        return 0
    return int(memory.rss - memory.shared)

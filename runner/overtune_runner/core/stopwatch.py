"""Divides CPU time among the stages of a trial."""

from time import process_time


class Stopwatch:
    def __init__(self, seconds: dict[str, float]) -> None:
        self.restart(seconds)

    def restart(self, seconds: dict[str, float]) -> None:
        """Start adding lap times to `seconds`."""
        self._seconds, self._last = seconds, process_time()

    def lap(self, stage: str) -> None:
        """Add the time since the last lap to `stage`."""
        now = process_time()
        self._seconds[stage] += now - self._last
        self._last = now

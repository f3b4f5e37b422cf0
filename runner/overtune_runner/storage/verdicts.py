"""The stored form of an audited search's verdict, which is kept in the header of the imported trace."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from overtune_runner.storage.packs import read_packed_trace
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import read_trace

# What an audit lacked to say more.
Gap = Literal["predictions", "common_rows", "calibration", "extremes", "long_tails", "copies", "range", "folds", "test"]


@dataclass(frozen=True)
class Verdict:
    """What an audit found. Trials count from 1, and docs/audit.md describes the fields."""

    tool: str
    metric: str | None
    # A loss is `offset` plus `factor` times the value that the tool recorded.
    offset: float
    factor: float
    trials: int
    failed_trials: int
    best_trial: int
    validation_loss: float
    stopped_trials: int = 0
    val_size: int | None = None
    # Each method's `estimate`, `low` and `high` for the winner's true loss, with the most trusted method first.
    estimates: dict[str, dict[str, Any]] = field(default_factory=dict)
    within_one_error: int | None = None
    enough_trials: int | None = None
    test_loss: float | None = None
    regret: float | None = None
    overtuning: float | None = None
    gaps: list[Gap] = field(default_factory=list)

    @classmethod
    def of(cls, facts: dict[str, Any]) -> Verdict:
        """Take a verdict's fields from `facts`, and ignore the other keys."""
        return cls(**{own.name: facts[own.name] for own in fields(cls) if own.name in facts})

    def value(self, loss: float) -> float:
        """Return a loss in the form in which the tool recorded its scores."""
        return (loss - self.offset) / self.factor


def with_verdict(header: dict[str, Any], verdict: Verdict) -> dict[str, Any]:
    return header | {"verdict": asdict(verdict)}


def read_verdict(store: Store, run_id: str) -> Verdict | None:
    """Return an imported search's verdict, or None if an earlier release imported it without one."""
    trace = read_trace(store, run_id, ["iteration"]) or read_packed_trace(store, run_id, [])
    return Verdict.of(trace.header["verdict"]) if trace and "verdict" in trace.header else None

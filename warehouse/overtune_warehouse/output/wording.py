"""Losses and uncertainties as people quote them."""

import math
from collections.abc import Sequence
from typing import Any

from overtune_runner.core.metrics import STORED_METRICS

GAP = "n/a"


def higher_is_better(metric: str) -> bool:
    return STORED_METRICS[metric].higher_is_better


def as_score(loss: Any, metric: str) -> Any:
    return STORED_METRICS[metric].quoted(loss)


def metric_title(metric: str) -> str:
    return STORED_METRICS[metric].title


def decimals(metric: str, typical_loss: float | None) -> int:
    """Three for a score, and four significant digits of the loss otherwise."""
    if higher_is_better(metric) or not typical_loss:
        return 3
    return min(max(3 - math.floor(math.log10(abs(typical_loss))), 0), 12)


def number(value: float | None, places: int = 3, sign: str = "") -> str:
    if value is None:
        return GAP
    return f"{value:{sign}.2e}" if abs(value) >= 1e12 else f"{value:{sign}z,.{places}f}"


def with_margin(value: float | None, high: float | None, places: int = 3, sign: str = "") -> str:
    """`high` is the upper end of a symmetric interval, which one repetition does not give."""
    if value is None or high is None:
        return number(value, places, sign)
    return f"{number(value, places, sign)} ± {number(high - value, places)}"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def quoted_scores(row: dict[str, Any], places: int) -> tuple[str, str, str]:
    """Return the validation score, the test score and the MOE of a group, with the intervals of the last two."""
    test = as_score(row["test_loss"], row["metric"])
    high = None if row["test_loss_high"] is None else test + row["test_loss_high"] - row["test_loss"]
    val = number(as_score(row["val_loss"], row["metric"]), places)
    return val, with_margin(test, high, places), with_margin(row["moe"], row["moe_high"], places)


def in_unit(row: dict[str, Any], column: str, sign: str = "") -> str:
    """Word a mean over datasets with its margin: as a percentage if it is a share, and else in the metric's unit."""
    value, margin, scale = row[column], row[f"{column}_margin"], 100 if row["is_share"] else 1
    if value is None:
        return GAP
    places = 1 if row["is_share"] else 4 if STORED_METRICS[row["metric"]].is_unit_free else significant(value, margin)
    text = with_margin(scale * value, None if margin is None else scale * (value + margin), places, sign)
    return f"{text}%" if row["is_share"] else text


def significant(value: float, margin: float | None) -> int:
    """Return the decimals that show three digits of a value or of its margin, whichever is larger."""
    size = max(abs(value), margin or 0)
    return min(max(2 - math.floor(math.log10(size)), 0), 12) if size else 0

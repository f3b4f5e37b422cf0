"""Losses and uncertainties as people quote them."""

import math
from statistics import fmean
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


def quoted_scores(row: dict[str, Any], places: int) -> tuple[str, str, str]:
    """The validation score, test score and selected MOE of a row of `summary`."""
    test = as_score(row["test_loss"], row["metric"])
    high = None if test is None or row["test_loss_high"] is None else test + row["test_loss_high"] - row["test_loss"]
    return (
        number(as_score(row["val_loss"], row["metric"]), places),
        with_margin(test, high, places),
        with_margin(row["selected_moe"], row["selected_moe_high"], places),
    )


def luck_sentence(rows: list[dict[str, Any]]) -> str | None:
    """For one dataset's rows of `summary`, if nearly all of the gain over the trivial predictor is gone on test."""
    if not (rows := [row for row in rows if None not in (row["test_loss"], row["constant_loss"])]):
        return None
    chance, val, test = (fmean(row[key] for row in rows) for key in ("constant_loss", "val_loss", "test_loss"))
    clearly_better = any(row["test_loss_high"] is not None and row["test_loss_high"] < chance for row in rows)
    if clearly_better or val >= chance or chance - test > (chance - val) / 4:
        return None
    metric, places = rows[0]["metric"], decimals(rows[0]["metric"], chance)
    chance_text, val_text, test_text = (number(as_score(loss, metric), places) for loss in (chance, val, test))
    return (
        f"On {rows[0]['dataset']}, the gain is luck: chance level is {chance_text}, and the winners score "
        f"{val_text} on validation but {test_text} on test."
    )


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"

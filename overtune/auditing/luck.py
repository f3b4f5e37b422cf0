"""Estimate how much of a best validation score is luck, from the scores alone.

It needs one score per trial, and the calibration in luck.json that `benchmarks.luck` writes.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from overtune_runner.analysis.estimators import Estimate
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.types import Array

FILE = Path(__file__).with_name("luck.json")
# Metrics without a calibration of their own use that of the nearest calibrated metric.
STAND_INS = {"precision": "f1", "recall": "f1", "cost": "brier"}


def noise_unit(metric: str, loss: float, n_val: int) -> float:
    """Return a value proportional to the standard error of a loss on `n_val` rows."""
    if METRICS[metric].is_rate:
        rate = (loss * n_val + 1) / (n_val + 2)
        return float(np.sqrt(rate * (1 - rate) / n_val))
    return float(loss / np.sqrt(n_val))


def selection_pressure(trials: int) -> float:
    """Return sqrt(2 ln n), the rate at which the maximum of n independent standard normal draws grows."""
    return float(np.sqrt(2 * np.log(trials)))


def expected_luck(metric: str, losses: Array, n_val: int, adaptive: bool | None) -> Estimate:
    """Estimate the winner's true loss minus its validation loss, with a 90% range."""
    fitted, unit = calibration()[STAND_INS.get(metric, metric)], noise_unit(metric, losses.min(), n_val)
    slopes = [fitted["adaptive"] if adaptive else fitted["independent"]]
    slopes = [fitted["independent"], fitted["adaptive"]] if adaptive is None else slopes
    # Luck cannot lift the winner further than it stands above an ordinary trial.
    lead = float(np.quantile(losses, 0.75) - losses.min())
    means = [min(max(slope, 0) * selection_pressure(len(losses)) * unit, lead) for slope in slopes]
    return Estimate(float(np.mean(means)), min(means) + fitted["low"] * unit, max(means) + fitted["high"] * unit)


@cache
def calibration() -> dict[str, dict[str, float]]:
    return dict(json.loads(FILE.read_text(encoding="utf-8")))


def is_calibrated(metric: str) -> bool:
    return STAND_INS.get(metric, metric) in calibration()

"""What `tune` makes of the target: its classes, its metric, and the scale and range of its values."""

from dataclasses import dataclass

import numpy as np

from overtune_runner.core.errors import OvertuneError, option, unknown_choice
from overtune_runner.core.metrics import default_metric
from overtune_runner.core.types import Array, Task

# A target is imbalanced if its rarest class has under this part of an equal share: 20% of the rows, if binary.
IMBALANCED = 0.4
# A class with fewer rows can be neither learned nor judged, and is more often a mistyped label than a class.
MIN_CLASS_ROWS, MAX_STRAY_SHARE = 3, 0.05
# Above this skewness, a target has a long upper tail.
SKEWED = 1.5


@dataclass(frozen=True)
class TargetScale:
    """How a regression target becomes the standardized values that the learners fit, and how it comes back."""

    centre: float = 0.0
    scale: float = 1.0
    # Whether log(1 + y) is standardized, and not y itself.
    is_logarithmic: bool = False
    # Each learner's standardized predictions are kept between these two, where they are set.
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, y: Array, is_logarithmic: bool, follows_time: bool) -> TargetScale:
        if is_logarithmic and y.min() < 0:
            raise OvertuneError(f"{option('metric', 'rmsle')} needs a target of at least 0, but it has {y.min():g}.")
        y = np.log1p(y) if is_logarithmic else y
        centre, scale = float(y.mean()), float(y.std()) or 1.0
        # A learner may extrapolate, but not without bound, and not to a sign that the target never has.
        low, high = y.min() - np.ptp(y), y.max() + np.ptp(y)
        low, high = max(low, 0) if y.min() >= 0 else low, min(high, 0) if y.max() <= 0 else high
        if y.min() >= 0 and not follows_time and (((y - centre) / scale) ** 3).mean() > SKEWED:
            # A fit to the long tail overshoots at the other end, where the values are dense.
            low = y.min()
        return cls(centre, scale, is_logarithmic, float((low - centre) / scale), float((high - centre) / scale))

    def standardized(self, y: Array) -> Array:
        return np.asarray(((np.log1p(y) if self.is_logarithmic else y) - self.centre) / self.scale)

    def bounded(self, standardized: Array) -> Array:
        return standardized if self.low is None else standardized.clip(self.low, self.high)

    def restored(self, standardized: Array) -> Array:
        values = standardized * self.scale + self.centre
        # Rounding would turn a bound of zero into a tiny number of either sign.
        values[np.abs(values) < 1e-6 * abs(self.centre)] = 0
        return np.asarray(np.expm1(values) if self.is_logarithmic else values)


def stray_classes(y: Array, n_classes: int) -> Array:
    """Return the classes that have too few rows to learn, if they are a small part beside two or more that have."""
    counts = np.bincount(y, minlength=n_classes)
    is_stray = counts < MIN_CLASS_ROWS
    can_go = (~is_stray).sum() >= 2 and counts[is_stray].sum() <= MAX_STRAY_SHARE * len(y)
    return np.flatnonzero(is_stray & can_go)


def positive_place(y: Array, classes: list[str], positive: str | None) -> int | None:
    """Return the position of a binary target's positive class, which is the rarer one by default."""
    if len(classes) != 2:
        if positive is not None:
            raise OvertuneError(f"{option('positive')} applies only to a target with two classes.")
        return None
    if positive is None:
        return int(y.mean() <= 0.5)
    matches = [name for name in classes if name == positive] or [
        n for n in classes if n.casefold() == positive.casefold()
    ]
    if not matches:
        raise OvertuneError(unknown_choice("positive class", positive, classes))
    return classes.index(matches[0])


def is_imbalanced(counts: Array) -> bool:
    return bool(counts.min() < IMBALANCED * counts.mean())


def suitable_metric(y: Array, task: Task) -> str:
    if task == "regression" or not is_imbalanced(np.bincount(y)):
        return default_metric(task)
    return "roc_auc" if task == "binary" else "balanced_accuracy"

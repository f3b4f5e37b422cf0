"""How hard a fitted model is to interpret (Molnar, Casalicchio and Bischl, 2019), by accumulated local effects."""

from collections.abc import Callable

import numpy as np

from overtune_runner.core.types import Array

INTERVALS = 8
# A main effect counts as described once this share of its variance is left.
TOLERANCE = 0.05
MAX_COEFFICIENTS = 10
# Smaller changes, relative to the outputs' size, are rounding.
ROUNDING = 1e-9


def measure(predict: Callable[[Array], Array], X: Array, is_categorical: Array) -> dict[str, float]:
    """Return a model's number of features used, interaction strength and main effect complexity.

    `predict` maps rows to one or more outputs each. A missing cell is NaN.
    """
    n, d = X.shape
    grids = [_grid(X[:, j], is_categorical[j]) for j in range(d)]
    # For each column: the rows moved to the lower and to the upper edge of their interval, and to another row's value.
    moved, places = np.tile(X, (d, 3, 1, 1)), []
    for j, grid in enumerate(grids):
        places.append(grid.searchsorted(X[:, j]).clip(min(1, len(grid) - 1), len(grid) - 1))
        moved[j, :, :, j] = grid[places[j] - 1], grid[places[j]], np.roll(X[:, j], 1)
    outputs = predict(np.vstack([X, moved.reshape(-1, d)])).reshape(n * (3 * d + 1), -1)
    outputs = outputs[:, np.isfinite(outputs).all(axis=0)]
    plain, (lower, upper, swapped) = outputs[:n], outputs[n:].reshape(d, 3, n, -1).swapaxes(0, 1)
    noise = ROUNDING * np.abs(plain).max(initial=0)
    used = (np.abs(swapped - plain) > noise).any(axis=(1, 2)) | (np.abs(upper - lower) > noise).any(axis=(1, 2))
    additive, variances, coefficients = np.zeros_like(plain), [], []
    for j in np.flatnonzero(used).tolist():
        effect = _accumulated(X[:, j], grids[j], places[j], upper[j] - lower[j])
        additive += effect
        variances.append((effect**2).sum())
        coefficients.append(_coefficients(X[:, j], places[j], effect, is_categorical[j]))
    centred = plain - plain.mean(axis=0)
    varies = np.abs(centred).max(initial=0) > noise
    return {
        "features": float(used.sum()),
        "interaction": float(((centred - additive) ** 2).sum() / (centred**2).sum()) if varies else 0.0,
        "complexity": float(np.average(coefficients, weights=variances)) if sum(variances) else 0.0,
    }


def _grid(values: Array, is_categorical: bool) -> Array:
    present = values[~np.isnan(values)]
    if is_categorical or not len(present):
        return np.unique(present) if len(present) else np.array([np.nan])
    return np.unique(np.quantile(present, np.linspace(0, 1, INTERVALS + 1), method="nearest"))


def _accumulated(x: Array, grid: Array, places: Array, steps: Array) -> Array:
    """Return each row's centred main effect, which is zero where the value is missing."""
    present = ~np.isnan(x)
    inside = (places[present] == np.arange(len(grid))[:, None]).astype(float)
    at_edges = (inside @ steps[present] / inside.sum(axis=1, keepdims=True).clip(1)).cumsum(axis=0)
    effect = np.zeros_like(steps)
    if present.any():
        effect[present] = np.column_stack([np.interp(x[present], grid, output) for output in at_edges.T])
        effect[present] -= effect[present].mean(axis=0)
    return effect


def _coefficients(x: Array, places: Array, effect: Array, is_categorical: bool) -> int:
    """Return the fewest coefficients, beyond the first, that describe the effect in flat and sloping segments."""
    x, places, effect = (values[~np.isnan(x)] for values in (x, places, effect))
    if not (total := (effect**2).sum()):
        return 0
    x = (x - x.mean()) / x.std()
    places = np.unique(x if is_categorical else places, return_inverse=True)[1]
    terms = np.column_stack([np.ones(len(x)), x, x * x, (effect**2).sum(axis=1), effect, effect * x[:, None]])
    running = (places < np.arange(places.max() + 2)[:, None]) @ terms
    # Sums over the intervals from the first index up to the second.
    sums = running[None] - running[:, None]
    count, sum_x, sum_xx, sum_yy = np.moveaxis(sums[..., :4], -1, 0)
    sum_y, sum_xy = np.split(sums[..., 4:], 2, axis=-1)
    size = count.clip(1)
    flat = np.where(count > 0, sum_yy - (sum_y**2).sum(axis=-1) / size, np.inf)
    covariance = sum_xy - sum_y * (sum_x / size)[..., None]
    sloping = flat - (covariance**2).sum(axis=-1) / (sum_xx - sum_x**2 / size).clip(1e-9) * (not is_categorical)
    # The least error with which k coefficients describe the intervals before each index.
    errors = [np.full(len(running), np.inf), np.append(0, np.full(len(running) - 1, np.inf))]
    for k in range(1, MAX_COEFFICIENTS + 1):
        errors.append(np.minimum((errors[-1][:, None] + flat).min(axis=0), (errors[-2][:, None] + sloping).min(axis=0)))
        if errors[-1][-1] <= TOLERANCE * total:
            return k - 1
    return MAX_COEFFICIENTS - 1

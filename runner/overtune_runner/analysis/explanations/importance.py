"""Functional ANOVA's main effects, each taken where its parameter is active."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from overtune_runner.analysis.explanations.surrogates import PARTS, Surrogates
from overtune_runner.core.types import Array
from overtune_runner.optimizers.vectors import is_numeric
from overtune_runner.storage.analyses import TARGETS

BINS = 10
LEAST_VARIANCE = 0.05
PAIRS = ~np.eye(PARTS, dtype=bool)


def importance_rows(surrogates: Surrogates) -> Iterator[dict[str, Any]]:
    _, vectors = surrogates.sample
    predicted = surrogates.predict(vectors).transpose(2, 0, 1)
    effects, active_shares = [], []
    for position, parameter in enumerate(surrogates.space.values()):
        active = np.flatnonzero(~np.isnan(vectors[:, position]))
        x = vectors[active, position]
        bins = (x * BINS).clip(0, BINS - 0.5).astype(int) if is_numeric(parameter) else x
        effects.append(_main_effect(predicted[:, :, active], np.unique(bins, return_inverse=True)[1]))
        active_shares.append(len(active) / len(vectors))
    # Each variance is (parameters, targets): first from all forests, then with each forest left out in turn.
    variances = [np.array(effects)[:, :, pairs].mean(axis=-1).clip(0) for pairs in _without_each_forest()]
    # Where nothing has an effect, noise must not be blown up into shares that add up to 1.
    floor = LEAST_VARIANCE * surrogates.scale**2
    shares = np.array([variance / variance.sum(axis=0).clip(floor) for variance in variances])
    errors = shares[1:].std(axis=0) * np.sqrt(PARTS - 1)
    total = _covariances(predicted - predicted.mean(axis=-1, keepdims=True))[:, PAIRS].mean(axis=-1).clip(floor)
    for position, name in enumerate(surrogates.space):
        for k, target in enumerate(TARGETS):
            yield {
                "target": target,
                "parameter": name,
                "trials": int(surrogates.active_trials[position]),
                "importance": shares[0, position, k],
                "importance_se": errors[position, k],
                "variance_share": min(1.0, active_shares[position] * variances[0][position, k] / total[k]),
            }


def _main_effect(predicted: Array, bins: Array) -> Array:
    """Return the covariance of each two forests' means over a parameter's bins, as (targets, forests, forests)."""
    if (n := len(bins)) <= (k := int(bins.max(initial=0)) + 1):
        return np.zeros((len(predicted), PARTS, PARTS))
    inside = (bins[:, None] == np.arange(k)).astype(float)
    centred = predicted - predicted.mean(axis=-1, keepdims=True)
    between = _covariances(centred @ inside / np.sqrt(inside.sum(axis=0))) * k / n
    # Sampling the other parameters gives the bins' means some variance even where there is no effect.
    return np.asarray(between - (_covariances(centred) - between) * (k - 1) / (n - k))


def _covariances(centred: Array) -> Array:
    return np.asarray(centred @ centred.swapaxes(-1, -2) / centred.shape[-1])


def _without_each_forest() -> list[Array]:
    return [PAIRS, *(PAIRS & np.outer(others, others) for others in PAIRS)]

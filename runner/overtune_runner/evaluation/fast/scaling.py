"""Column scalers as functions of a lookup's values.

Learners amplify a change in the last bit, so each formula here rounds exactly as scikit-learn's does.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtri
from sklearn import preprocessing

from overtune_runner.core.cache import Cache
from overtune_runner.core.types import Array, Estimator
from overtune_runner.evaluation.fast import yeo_johnson
from overtune_runner.evaluation.fast.lookup import Lookup
from overtune_runner.space.estimators import InterpolatedQuantiles

Scaling = Callable[[Lookup], Array]
QUANTILE_MARGIN = 1e-7
NORMAL_LIMITS = ndtri(QUANTILE_MARGIN - np.spacing(1)), ndtri(1 - (QUANTILE_MARGIN - np.spacing(1)))


def fit_scaling(scaler: Estimator, train: Lookup, X: Array, cache: Cache) -> Scaling | None:
    """Fit a scaler to `X`, the dense form of `train`. Return None if it does not work column by column."""
    match scaler:
        case preprocessing.StandardScaler():
            return _affine(scaler.fit(X).mean_, scaler.scale_)
        case preprocessing.MaxAbsScaler():
            return _affine(np.zeros(X.shape[1]), scaler.fit(X).scale_)
        case preprocessing.MinMaxScaler():
            scaler.fit(X)
            return lambda part: part.values * part.spread(scaler.scale_) + part.spread(scaler.min_)
        case preprocessing.RobustScaler():
            ordered = np.sort(X, axis=0)
            low, high = percentiles(ordered, np.array(scaler.quantile_range))
            median = (ordered[(len(X) - 1) // 2] + ordered[len(X) // 2]) / 2
            return _affine(median, np.where(high - low < 10 * np.spacing(1), 1.0, high - low))
        case InterpolatedQuantiles():
            levels = np.linspace(0, 1, min(scaler.n_quantiles, len(X)))
            sampled = len(X) > scaler.subsample
            quantiles = scaler.fit(X).quantiles_ if sampled else percentiles(np.sort(X, axis=0), levels * 100)
            return partial(_quantile_ranks, quantiles.T.copy(), levels, scaler.output_distribution == "normal")
        case preprocessing.PowerTransformer():
            powers = np.array([cache.get(x.tobytes(), partial(yeo_johnson.best_power, x)) for x in X.T])

            def raised(part: Lookup) -> Lookup:
                return part.with_values(yeo_johnson.transform(part.values, part.spread(powers)))

            standard = preprocessing.StandardScaler().fit(raised(train).dense(np.arange(len(X), dtype=np.uint32)))
            return lambda part: _affine(standard.mean_, standard.scale_)(raised(part))
    return None


def _affine(centre: Array, scale: Array) -> Scaling:
    return lambda part: (part.values - part.spread(centre)) / part.spread(scale)


def percentiles(ordered: Array, percents: Array) -> Array:
    """Compute np.percentile(axis=0) for columns that are already sorted."""
    positions = (len(ordered) - 1) * (percents / 100)
    below = positions.astype(np.intp)
    share = (positions - below)[:, None]
    low, high = ordered[below], ordered[np.minimum(below + 1, len(ordered) - 1)]
    return np.asarray(np.where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share)))


def _quantile_ranks(quantiles: Array, levels: Array, normal: bool, part: Lookup) -> Array:
    values, ranks = part.values, np.empty_like(part.values)
    mirrored_quantiles, mirrored_levels = -quantiles[:, ::-1], -levels[::-1]
    for column, (start, length) in enumerate(zip(part.starts, part.lengths, strict=True)):
        x = values[start : start + length]
        # Interpolating from both sides gives a repeated quantile its middle rank.
        upwards = np.interp(x, quantiles[column], levels)
        ranks[start : start + length] = 0.5 * (upwards - np.interp(-x, mirrored_quantiles[column], mirrored_levels))
    lowest, highest = part.spread(quantiles[:, 0]), part.spread(quantiles[:, -1])
    ranks[values + QUANTILE_MARGIN > highest if normal else values == highest] = 1
    ranks[values - QUANTILE_MARGIN < lowest if normal else values == lowest] = 0
    return np.clip(ndtri(ranks), *NORMAL_LIMITS) if normal else ranks

"""Fit a trial on data frames with no shortcuts, for a user's own space or after the fast path has failed."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from overtune_runner.core.dataset import DatasetInfo, Rows, Sample, filled_columns
from overtune_runner.core.types import Array, Estimator
from overtune_runner.space.estimators import class_scores
from overtune_runner.space.pipeline import Blueprint


def fit_on_frames(sample: Sample, train: Rows, blueprint: Blueprint) -> Callable[[Rows, int], Array]:
    """Return a function of rows and of a number of classes to score, which is 0 for labels or values."""
    (estimator := plain_pipeline(blueprint, sample.info, train)).fit(as_frame(sample, train), train.y)

    def predict(rows: Rows, n_scores: int) -> Array:
        X = as_frame(sample, rows)
        return np.asarray(class_scores(estimator, X, n_scores) if n_scores else estimator.predict(X))

    return predict


def plain_pipeline(blueprint: Blueprint, info: DatasetInfo, train: Rows) -> Estimator:
    numeric, categorical = filled_columns(train)
    return blueprint.pipeline([info.numeric[at] for at in numeric], [info.categorical[at] for at in categorical])


def as_frame(sample: Sample, rows: Rows) -> pd.DataFrame:
    numbers = pd.DataFrame(rows.numbers, columns=sample.info.numeric)
    texts = pd.DataFrame(sample.texts(rows.codes), columns=sample.info.categorical, dtype=object)
    return pd.concat([numbers, texts], axis=1)

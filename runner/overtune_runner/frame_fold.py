"""Fits a trial on one fold as data frames, with no shortcut: a user's own space, or what the fast path failed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from overtune_runner.aliases import Array, Estimator
from overtune_runner.data.dataset import DatasetInfo, Rows, Sample, filled_columns
from overtune_runner.fast.fold import FastFold
from overtune_runner.fast.lookup import CodedRows
from overtune_runner.space.estimators import class_scores
from overtune_runner.space.pipeline import Blueprint
from overtune_runner.stopwatch import Stopwatch


@dataclass(frozen=True)
class FittedOnFrames:
    sample: Sample
    estimator: Estimator

    def predict(self, part: CodedRows, watch: Stopwatch, n_scores: int = 0) -> Array:
        X = as_frame(self.sample, part.rows)
        predicted = class_scores(self.estimator, X, n_scores) if n_scores else self.estimator.predict(X)
        watch.lap("predict")
        return np.asarray(predicted)


def fit_on_frames(sample: Sample, fold: FastFold, blueprint: Blueprint, watch: Stopwatch) -> FittedOnFrames:
    try:
        estimator = plain_pipeline(blueprint, sample.info, fold.train.rows)
        estimator.fit(as_frame(sample, fold.train.rows), fold.train.rows.y)
    finally:
        watch.lap("fit")
    return FittedOnFrames(sample, estimator)


def plain_pipeline(blueprint: Blueprint, info: DatasetInfo, train: Rows) -> Estimator:
    numeric, categorical = filled_columns(train)
    return blueprint.pipeline([info.numeric[at] for at in numeric], [info.categorical[at] for at in categorical])


def as_frame(sample: Sample, rows: Rows) -> pd.DataFrame:
    numbers = pd.DataFrame(rows.numbers, columns=sample.info.numeric)
    texts = pd.DataFrame(sample.texts(rows.codes), columns=sample.info.categorical, dtype=object)
    return pd.concat([numbers, texts], axis=1)

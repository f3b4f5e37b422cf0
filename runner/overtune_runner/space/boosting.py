"""The spaces of XGBoost, LightGBM and CatBoost. docs/spaces.md lists the ranges and their source."""

from collections.abc import Callable
from functools import cache
from math import exp
from typing import Any, Self

import numpy as np
import pandas as pd
from ConfigSpace import Categorical, ConfigurationSpace, EqualsCondition, Float, Integer
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from overtune_runner.core.extras import import_extra
from overtune_runner.core.types import Array, Config, Estimator
from overtune_runner.space.component import Context
from overtune_runner.space.plugins import SearchSpace

LIGHTGBM_ROUNDS = 1000
PENALTIES = ("reg_alpha", "reg_lambda")


class NativeBooster(BaseEstimator):  # type: ignore[misc]
    """Gives a booster the text columns of a frame as its own categories, and missing values as they are.

    The libraries refuse some column names, and XGBoost refuses labels with gaps, so they get numbers for both.
    """

    def __init__(self, booster: Estimator, regression: bool) -> None:
        self.booster, self.regression = booster, regression

    def fit(self, X: pd.DataFrame, y: Array) -> Self:
        self.levels_ = {
            place: pd.Index(X.iloc[:, place].dropna().unique()).sort_values()
            for place, dtype in enumerate(X.dtypes)
            if dtype.kind != "f"
        }
        if not self.regression:
            self.classes_, y = np.unique(y, return_inverse=True)
        self.booster_ = self._fitted(type(self.booster)(**self.booster.get_params()), self._encoded(X), y)
        return self

    def predict(self, X: pd.DataFrame) -> Array:
        if self.regression:
            return np.asarray(self.booster_.predict(self._encoded(X)), np.float64)
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    @available_if(lambda self: not self.regression)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: pd.DataFrame) -> Array:
        return np.asarray(self.booster_.predict_proba(self._encoded(X)), np.float64)[:, : len(self.classes_)]

    def _encoded(self, X: pd.DataFrame) -> Any:
        """Return a matrix of numbers and category codes. A category that training did not have is missing."""
        matrix = np.empty(X.shape)
        for place, (_, column) in enumerate(X.items()):
            matrix[:, place] = self._codes(place, column) if place in self.levels_ else column
        return matrix

    def _codes(self, place: int, column: pd.Series) -> Array:
        codes = self.levels_[place].get_indexer(column)
        return np.where(codes < 0, np.nan, codes)

    def _fitted(self, booster: Estimator, X: Any, y: Array) -> Estimator:
        raise NotImplementedError


class XGBoost(NativeBooster):
    def _fitted(self, booster: Estimator, X: Array, y: Array) -> Estimator:
        types = ["c" if place in self.levels_ else "q" for place in range(X.shape[1])]
        return booster.set_params(enable_categorical=True, feature_types=types).fit(X, y)


class LightGBM(NativeBooster):
    def _fitted(self, booster: Estimator, X: Array, y: Array) -> Estimator:
        return booster.fit(X, y, categorical_feature=list(self.levels_))


class CatBoost(NativeBooster):
    def _encoded(self, X: pd.DataFrame) -> pd.DataFrame:
        # CatBoost takes only whole numbers or text as categories, so a missing one is a category of its own.
        codes = dict.fromkeys(self.levels_, -1)
        return pd.DataFrame(super()._encoded(X)).fillna(codes).astype(dict.fromkeys(codes, int))

    def _fitted(self, booster: Estimator, X: pd.DataFrame, y: Array) -> Estimator:
        return booster.fit(X, y, cat_features=list(self.levels_))


def _xgboost() -> SearchSpace:
    library, space = import_extra("xgboost"), ConfigurationSpace()
    space.add(
        Integer("n_estimators", (50, 500), default=100),
        Float("learning_rate", (0.01, 0.3), default=0.1, log=True),
        Integer("max_depth", (3, 10), default=6),
        Float("subsample", (0.6, 1.0), default=1.0),
        Float("colsample_bytree", (0.6, 1.0), default=1.0),
        Float("reg_alpha", (1e-4, 10.0), default=1e-4, log=True),
        Float("reg_lambda", (0.1, 10.0), default=1.0, log=True),
    )

    def build(config: Config, context: Context) -> Estimator:
        kind = library.XGBRegressor if context.regression else library.XGBClassifier
        return XGBoost(kind(**config, n_jobs=1, random_state=context.seed), context.regression)

    return SearchSpace(space, build, fidelity="booster__n_estimators")


def _lightgbm() -> SearchSpace:
    library, space = import_extra("lightgbm"), ConfigurationSpace()
    space.add(
        Float("learning_rate", (exp(-7), 1.0), default=0.01, log=True),
        Integer("num_leaves", (2, 1097), default=31, log=True),
        Float("colsample_bytree", (0.5, 1.0), default=1.0),
        Float("subsample", (0.5, 1.0), default=1.0),
        Integer("min_child_samples", (1, 403), default=20, log=True),
        Float("min_child_weight", (exp(-16), exp(5)), default=1e-3, log=True),
    )
    for name in PENALTIES:
        used, size = Categorical(f"use_{name}", [False, True]), Float(name, (exp(-16), exp(2)), default=1e-3, log=True)
        space.add(used, size, EqualsCondition(size, used, True))

    def build(config: Config, context: Context) -> Estimator:
        kind = library.LGBMRegressor if context.regression else library.LGBMClassifier
        tuned = {name: value for name, value in config.items() if not name.startswith("use_")}
        # Left to itself, LightGBM picks a layout by timing both, and they can round differently.
        fixed = {"subsample_freq": 1, "force_col_wise": True, "deterministic": True, "n_jobs": 1, "verbose": -1}
        booster = kind(**tuned, **fixed, n_estimators=LIGHTGBM_ROUNDS, random_state=context.seed)
        return LightGBM(booster, context.regression)

    return SearchSpace(space, build, fidelity="booster__n_estimators")


def _catboost() -> SearchSpace:
    library, space = import_extra("catboost"), ConfigurationSpace()
    space.add(
        Integer("iterations", (100, 1000), default=500),
        Integer("depth", (4, 10), default=6),
        Float("learning_rate", (0.01, 0.3), default=0.1, log=True),
        Float("l2_leaf_reg", (1.0, 10.0), default=3.0),
        Integer("border_count", (32, 255), default=128),
        Float("bagging_temperature", (0.0, 1.0), default=1.0),
        Float("random_strength", (0.0, 10.0), default=1.0),
    )

    def build(config: Config, context: Context) -> Estimator:
        kind = library.CatBoostRegressor if context.regression else library.CatBoostClassifier
        # The temperature has no effect under any other kind of bootstrap.
        fixed = {"bootstrap_type": "Bayesian", "thread_count": 1, "verbose": False, "allow_writing_files": False}
        return CatBoost(kind(**config, **fixed, random_seed=context.seed), context.regression)

    return SearchSpace(space, build, fidelity="booster__iterations")


SPACES: dict[str, Callable[[], SearchSpace]] = {
    "xgboost": cache(_xgboost),
    "lightgbm": cache(_lightgbm),
    "catboost": cache(_catboost),
}

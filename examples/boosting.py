"""A whole search space. In a study: `space: boosting.py:BOOSTING`."""

from typing import Any

from ConfigSpace import ConfigurationSpace, Float, Integer
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import overtune

space = ConfigurationSpace()
space.add(Float("learning_rate", (0.01, 1.0), log=True), Integer("max_leaf_nodes", (2, 32), log=True))


def build(config: dict[str, Any], context: overtune.Context) -> object:
    """The estimator gets a pandas frame, in which categories are text and missing values are NaN."""
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    encode = make_column_transformer((encoder, make_column_selector(dtype_exclude="number")), remainder="passthrough")
    booster = HistGradientBoostingRegressor if context.regression else HistGradientBoostingClassifier
    return make_pipeline(encode, booster(max_iter=30, random_state=context.seed, **config))


BOOSTING = overtune.SearchSpace(space, build)

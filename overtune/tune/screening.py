"""Finds the columns that would make a score look better than the model is."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from overtune_runner.core.types import Array
from overtune_runner.data.selection import ID_NAME

MIN_ROWS = 20
SCREENED_ROWS = 2000
# A column leaks the target if, alone, it leaves under this share of the trivial predictor's error.
GIVEAWAY = 0.05


def may_be_a_group(column: pl.Series) -> bool:
    return bool(ID_NAME.search(column.name)) and column.n_unique() >= MIN_ROWS


def leaking_columns(X: Array, y: Array, n_classes: int, ordered: Array) -> list[int]:
    """Return the positions of the columns that predict the target almost perfectly by themselves."""
    train, val = np.array_split(ordered[:SCREENED_ROWS], 2)
    if len(train) < MIN_ROWS // 2:
        return []

    def error(predicted: Any) -> float:
        return float((predicted != y[val]).mean() if n_classes else np.abs(predicted - y[val]).mean())

    trivial = error(np.bincount(y[train]).argmax() if n_classes else np.median(y[train]))
    tree = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(max_leaf_nodes=256, random_state=0)
    # Ranks are used because trees work in float32, which can merge distinct values.
    ranks = (np.unique(X[[*train, *val], column], return_inverse=True)[1][:, None] for column in range(X.shape[1]))
    errors = (error(tree.fit(x[: len(train)], y[train]).predict(x[len(train) :])) for x in ranks)
    return [column for column, left in enumerate(errors) if left < GIVEAWAY * trivial]

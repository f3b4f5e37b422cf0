"""Finds the columns that would make a score look better than the model is."""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from overtune.tune.schema import Schema
from overtune_runner.core.types import Array

MIN_ROWS = 20
SCREENED_ROWS = 2000
# A column leaks the target if, alone, it leaves under this share of the trivial predictor's error.
GIVEAWAY = 0.05
# Up to this many columns leak it together if their sum or product leaves under this share.
MAX_PARTS, EXACT = 6, 0.01
ADVICE = "not known at the time of a prediction, drop"


def leak_warnings(X: Array, y: Array, n_classes: int, schema: Schema, ordered: Array) -> list[str]:
    train, val = np.array_split(ordered[:SCREENED_ROWS], 2)
    if len(train) < MIN_ROWS // 2:
        return []
    alone = _leaking_columns(X, y, n_classes, train, val)
    warnings = [f"{schema.names[column]} alone predicts the target. If it is {ADVICE} it." for column in alone]
    if not n_classes:
        rows = np.concatenate([train, val])
        numbers, values = np.nan_to_num(X[rows, : len(schema.numeric)]), y[rows]
        parts = _parts(numbers, values)
        if not parts and values.min() > 0:
            parts = _parts(np.log(np.where(numbers.min(axis=0) > 0, numbers, 1)), np.log(values))
        if len(parts) > 1:
            *first, last = (schema.names[column] for column in sorted(parts))
            warnings.append(
                f"{', '.join(first)} and {last} together give the target almost exactly. If they are {ADVICE} them."
            )
    return warnings


def _leaking_columns(X: Array, y: Array, n_classes: int, train: Array, val: Array) -> list[int]:
    """Return the positions of the columns that predict the target almost perfectly by themselves."""

    def error(predicted: Any) -> float:
        return float((predicted != y[val]).mean() if n_classes else np.abs(predicted - y[val]).mean())

    trivial = error(np.bincount(y[train]).argmax() if n_classes else np.median(y[train]))
    tree = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(max_leaf_nodes=256, random_state=0)
    # Ranks are used because trees work in float32, which can merge distinct values.
    ranks = (np.unique(X[[*train, *val], column], return_inverse=True)[1][:, None] for column in range(X.shape[1]))
    errors = (error(tree.fit(x[: len(train)], y[train]).predict(x[len(train) :])) for x in ranks)
    return [column for column, left in enumerate(errors) if left < GIVEAWAY * trivial]


def _parts(numbers: Array, y: Array) -> list[int]:
    """Return a few columns of which the target is almost exactly a weighted sum, or none."""
    columns, centred = numbers - numbers.mean(axis=0), y - y.mean()
    columns /= np.linalg.norm(columns, axis=0).clip(1e-300)
    enough, chosen = EXACT * np.abs(y - np.median(y)).mean(), list[int]()

    def is_exact(parts: list[int]) -> bool:
        return bool(
            np.abs(centred - columns[:, parts] @ np.linalg.lstsq(columns[:, parts], centred)[0]).mean() < enough
        )

    # Each step takes the column that explains most of what is left, and removes its direction from the others.
    rest = columns.copy()
    for _ in range(min(MAX_PARTS, columns.shape[1], len(y) // 5)):
        lengths = np.linalg.norm(rest, axis=0)
        chosen.append(best := int(np.argmax(np.abs(centred @ rest) / lengths.clip(1e-6))))
        if is_exact(chosen):
            return [part for part in chosen if not is_exact([other for other in chosen if other != part])]
        direction = rest[:, best] / max(lengths[best], 1e-300)
        rest -= np.outer(direction, direction @ rest)
    return []

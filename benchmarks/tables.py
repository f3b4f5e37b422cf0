"""The shared datasets as `tune`'s benchmarks take them, and the loss of a tuned model on held-out rows."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from overtune_runner.core.scoring import Scorer
from overtune_runner.core.types import Array
from overtune_runner.data.columns import values_of
from overtune_runner.data.sources import load_source
from overtune_runner.study.dataset_spec import DatasetSpec


@cache
def shared_table(openml_id: int) -> tuple[str, pl.DataFrame]:
    """Return a dataset's name and its rows in the file's order. The target is `y`, with classes as whole numbers."""
    table = load_source(DatasetSpec(openml=openml_id))
    features = table.frame.drop(table.info.target).cast({pl.selectors.enum(): pl.Categorical})
    return table.info.name, features.with_columns(y=values_of(table.frame[table.info.target]))


def tuned_on(train: pl.DataFrame, **options: Any) -> Any:
    from overtune import TunedClassifier, TunedRegressor

    return (TunedRegressor if train["y"].dtype.is_float() else TunedClassifier)(**options).fit(
        train.drop("y"), train["y"]
    )


def held_out_predictions(model: Any, test: pl.DataFrame) -> tuple[Scorer, Array, Array]:
    """Return the scorer of the model's metric, the true targets and the predictions."""
    truth, X = test["y"].to_numpy(), test.drop("y")
    if test["y"].dtype.is_float():
        return Scorer(model.report_.metric, 0), truth, model.predict(X)
    scorer = Scorer(model.report_.metric, int(max(truth.max(), model.classes_.max())) + 1)
    if not scorer.needs_scores:
        return scorer, truth, model.predict(X)
    scores = np.zeros((len(X), scorer.n_classes))
    scores[:, model.classes_] = model.predict_proba(X)
    return scorer, truth, scores


def remembered(file: Path, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Measure once, so that a long benchmark resumes."""
    if not file.exists():
        found = json.dumps(measure())
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(found)
    return dict(json.loads(file.read_text()))

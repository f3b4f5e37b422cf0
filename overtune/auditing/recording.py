"""Keeps each trial's validation predictions from inside a user's own objective, and reads them back."""

import json
import os
import time
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from overtune.auditing.searches import ForeignTrial, Search
from overtune_runner.core.errors import InvalidValueError, OvertuneError, unknown_choice
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.types import Array
from overtune_runner.storage import parquet
from overtune_runner.storage.store import Store

SUFFIX = ".trial.parquet"


class Recorder:
    """Records the validation predictions of another tool's search, for `overtune audit`.

    Call `record` once per trial from your objective function. ``overtune audit FOLDER`` then estimates by the
    bootstrap how much of the best score is luck. Several processes may record into one folder at once, and a resumed
    search adds to it. A new search needs a new folder.

    Parameters
    ----------
    folder : str or path-like
        The folder to write into, which is created if necessary.
    metric : str
        The metric that the search optimizes, such as "accuracy", "roc_auc" or "rmse". "cost" is not supported.

    Raises
    ------
    ValueError
        If the metric is unknown.

    Examples
    --------
    >>> import tempfile
    >>> from overtune import Recorder
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     recorder = Recorder(folder, metric="accuracy")
    ...     recorder.record([0, 1, 1, 0], [0, 1, 0, 0], {"depth": 3})
    0.75
    """

    def __init__(self, folder: str | os.PathLike[str], metric: str) -> None:
        if metric not in (choices := [name for name, known in METRICS.items() if known.needs != "costs"]):
            raise InvalidValueError(unknown_choice("metric", metric, choices))
        self.folder, self.metric = os.fspath(folder), metric

    def record(self, truth: Any, predictions: Any, parameters: Mapping[str, Any] | None = None) -> float:
        """Save one trial's validation predictions, and return its score.

        Parameters
        ----------
        truth : array-like of shape (n_samples,)
            The validation targets. The bootstrap needs every trial to use the same rows in the same order.
        predictions : array-like of shape (n_samples,) or (n_samples, n_classes)
            The predicted labels or values, or the output of `predict_proba`. For ROC AUC, log loss and the Brier
            score with two classes, the probability of the class that sorts last is enough.
        parameters : mapping, optional
            The trial's configuration.

        Returns
        -------
        float
            The score in its usual form, such as accuracy or RMSE, and not 1 - accuracy.

        Raises
        ------
        ValueError
            If the predictions do not match the targets or do not suit the metric.
        """
        truth, predicted, n_classes = self._encoded(np.asarray(truth), np.asarray(predictions))
        value: float = METRICS[self.metric].quoted(Scorer(self.metric, n_classes).loss(truth, predicted))
        config = json.dumps(dict(parameters or {}), default=lambda x: x.item() if isinstance(x, np.generic) else str(x))
        header = {"metric": self.metric, "n_classes": n_classes, "value": value, "config": config}
        table = pa.table({"truth": [truth], "predictions": [predicted.ravel()]})
        Store(self.folder).write(f"{time.time_ns():020d}-{uuid.uuid4().hex[:8]}{SUFFIX}", parquet.encode(table, header))
        return value

    def _encoded(self, truth: Array, predicted: Array) -> tuple[Array, Array, int]:
        truth, predicted = (a[:, 0] if a.ndim == 2 and a.shape[1] == 1 else a for a in (truth, predicted))
        if truth.ndim != 1 or predicted.ndim not in (1, 2) or len(truth) != len(predicted) or len(truth) < 2:
            raise InvalidValueError(
                f"Give one prediction per validation row, got shapes {truth.shape} and {predicted.shape}."
            )
        if METRICS[self.metric].for_regression:
            return truth.astype(np.float64), predicted.astype(np.float64).reshape(len(truth)), 0
        classes, labels = np.unique(truth, return_inverse=True)
        if predicted.ndim == 1 and METRICS[self.metric].needs == "labels":
            if predicted.dtype.kind == "f" and (predicted % 1).any() and not np.isin(predicted, classes).all():
                raise InvalidValueError(
                    f"{self.metric} takes labels or all of predict_proba's columns, not one of them."
                )
            # A predicted class that no validation row has is numbered after the known classes.
            places = {label: place for place, label in enumerate(classes.tolist())}
            calls = np.array([places.get(label, len(classes)) for label in predicted.tolist()])
            if (calls == len(classes)).all():
                raise InvalidValueError(f"No prediction is one of the classes {classes.tolist()[:10]}.")
            return labels, calls, max(2, len(classes), int(calls.max()) + 1)
        scores = predicted.astype(np.float64)
        scores = np.column_stack([1 - scores, scores]) if scores.ndim == 1 else scores
        if scores.shape[1] != len(classes):
            raise InvalidValueError(
                f"The rows have {len(classes)} classes, but there are scores for {scores.shape[1]}."
            )
        return labels, scores, len(classes)


def read_recording(folder: Path) -> Search:
    trials, truths, headers = [], [], []
    for file in sorted(folder.glob(f"*{SUFFIX}")):
        table, header = parquet.decode(file.read_bytes(), str(file))
        truth, predicted = (table[name][0].values.to_numpy() for name in ("truth", "predictions"))
        shaped = predicted if len(predicted) == len(truth) else predicted.reshape(len(truth), -1)
        trials.append(ForeignTrial(json.loads(header["config"]), header["value"], predictions=shaped))
        truths.append(truth)
        headers.append(header)
    if len(metrics := sorted({header["metric"] for header in headers})) > 1:
        raise OvertuneError(f"it mixes searches for {' and '.join(metrics)}. Record each in its own folder.")
    same_rows = all(np.array_equal(truth, truths[0]) for truth in truths)
    return Search(
        folder.resolve().name,
        "recorder",
        "maximize" if METRICS[metrics[0]].higher_is_better else "minimize",
        trials,
        metric=metrics[0],
        truth=truths[0] if same_rows else None,
        n_classes=max(header["n_classes"] for header in headers),
    )

"""What a search may minimize beside the loss."""

from collections.abc import Callable, Sequence
from time import process_time

import numpy as np

from overtune_runner.core.dataset import Rows
from overtune_runner.core.types import Array
from overtune_runner.evaluation import interpretability

MEASURED_ROWS = 100
TIMED_ROWS = 1000


def measure_objectives(
    names: Sequence[str], losses: dict[str, float], rows: Rows, predict: Callable[[Rows], Array]
) -> list[float]:
    """Return the named objectives of one fitted model on some rows.

    `losses` holds its metrics on those rows, and `predict` returns its raw outputs.
    """
    values, n_numeric = dict(losses), rows.numbers.shape[1]
    if "predict_time" in names:
        started = process_time()
        predict(rows.take(np.arange(TIMED_ROWS) % len(rows)))
        values["predict_time"] = process_time() - started

    def on_matrix(X: Array) -> Array:
        return predict(Rows(X[:, :n_numeric], X[:, n_numeric:].astype(np.int32), np.zeros(len(X))))

    if set(names).difference(values):
        X = np.hstack([rows.numbers[:MEASURED_ROWS], rows.codes[:MEASURED_ROWS]])
        values |= interpretability.measure(on_matrix, X, np.arange(X.shape[1]) >= n_numeric)
    return [values[name] for name in names]

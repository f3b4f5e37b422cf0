"""Every metric as a loss: lower is better, and a score s is stored as 1 - s."""

from dataclasses import dataclass

import numpy as np

from overtune_runner.aliases import Array, Task


@dataclass(frozen=True)
class Metric:
    title: str
    for_regression: bool = False
    # The power of the target's unit in the loss. 0 marks a score, whose loss is 1 - score.
    unit_power: int = 0


METRICS = {
    "accuracy": Metric("accuracy"),
    "balanced_accuracy": Metric("balanced accuracy"),
    "precision": Metric("precision"),
    "recall": Metric("recall"),
    "f1": Metric("F1"),
    "rmse": Metric("RMSE", for_regression=True, unit_power=1),
    "mae": Metric("MAE", for_regression=True, unit_power=1),
    "mse": Metric("MSE", for_regression=True, unit_power=2),
    "r2": Metric("R²", for_regression=True),
}


def default_metric(task: Task) -> str:
    return "rmse" if task == "regression" else "accuracy"


def all_losses(truth: Array, predicted: Array, n_classes: int) -> dict[str, float]:
    """The loss under each metric of the task. `n_classes` is 0 for regression."""
    if n_classes:
        return _classification_losses(truth, predicted, n_classes)
    return _regression_losses(truth, predicted)


def _classification_losses(truth: Array, predicted: Array, n_classes: int) -> dict[str, float]:
    counts = np.bincount(truth * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, -1)
    hits, actual, called = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    recall = hits / np.maximum(actual, 1)
    # Binary tasks score the second class; others average over the classes that occur.
    scored = [1] if n_classes == 2 else np.flatnonzero(actual + called)
    return {
        "accuracy": float(len(truth) - hits.sum()) / len(truth),
        "balanced_accuracy": 1 - float(recall[actual > 0].mean()),
        "precision": 1 - float((hits / np.maximum(called, 1))[scored].mean()),
        "recall": 1 - float(recall[scored].mean()),
        "f1": 1 - float((2 * hits / np.maximum(actual + called, 1))[scored].mean()),
    }


def _regression_losses(truth: Array, predicted: Array) -> dict[str, float]:
    errors = predicted - truth
    mse, variance = float(np.mean(errors * errors)), float(truth.var())
    return {
        "rmse": mse**0.5,
        "mae": float(np.abs(errors).mean()),
        "mse": mse,
        "r2": mse / variance if variance else float(mse > 0),
    }


def constant_loss(metric: str, train: Array, validation: Array, n_classes: int) -> float:
    """The validation loss of always predicting the commonest class, or the target's centre."""
    centre = np.median if metric == "mae" else np.mean
    constant = np.bincount(train).argmax() if n_classes else centre(train)
    return all_losses(validation, np.full(len(validation), constant), n_classes)[metric]

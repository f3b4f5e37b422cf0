"""The metrics by name."""

from overtune_runner.core.errors import OvertuneError, option
from overtune_runner.core.metrics.base import Metric, unknown_loss
from overtune_runner.core.registry import registered
from overtune_runner.core.types import Task

METRICS: dict[str, Metric] = registered(
    __package__,
    accuracy="labels:ACCURACY",
    balanced_accuracy="labels:BALANCED_ACCURACY",
    precision="labels:PRECISION",
    recall="labels:RECALL",
    f1="labels:F1",
    roc_auc="scores:ROC_AUC",
    average_precision="scores:AVERAGE_PRECISION",
    log_loss="scores:LOG_LOSS",
    brier="scores:BRIER",
    cost="labels:COST",
    rmse="values:RMSE",
    mae="values:MAE",
    mse="values:MSE",
    rmsle="values:RMSLE",
    r2="values:R2",
)
# The metric of a benchmark, or of an imported search that does not say what it measured.
UNKNOWN_METRIC = "loss"
STORED_METRICS = METRICS | {UNKNOWN_METRIC: Metric("loss", unknown_loss)}
# These cost next to nothing, so every trial records those that suit its task.
RECORDED_METRICS = {name: metric for name, metric in METRICS.items() if metric.needs == "labels"}
ABBREVIATIONS = {"acc": "accuracy", "auc": "roc_auc", "logloss": "log_loss"}
DEFAULT_METRICS = ("accuracy", "rmse")


def metric_named(text: str) -> str | None:
    """Return our name for a metric, given that name, scikit-learn's scorer or a usual abbreviation."""
    text = ABBREVIATIONS.get(text := text.lower(), text)
    return next((name for name, metric in METRICS.items() if text in (name, metric.scorer_name)), None)


def default_metric(task: Task) -> str:
    return {"regression": "rmse", "benchmark": UNKNOWN_METRIC}.get(task, "accuracy")


def check_suits(metric: str, task: Task) -> None:
    regression = task == "regression"
    if METRICS[metric].for_regression != regression:
        suitable = ", ".join(name for name, other in METRICS.items() if other.for_regression == regression)
        raise OvertuneError(f"{option('metric')} is {metric}, but the task is {task}. Choices: {suitable}.")

"""The metrics by name. Each is kept as a loss: lower is better, and a score s is stored as 1 - s."""

from dataclasses import dataclass
from typing import Literal

from overtune_runner.aliases import Task
from overtune_runner.errors import OvertuneError


@dataclass(frozen=True)
class Metric:
    title: str
    for_regression: bool = False
    # Whether people quote 1 - loss, and higher is better.
    is_score: bool = True
    # The power of the target's unit in the loss.
    unit_power: int = 0
    needs: Literal["labels", "scores", "probabilities"] = "labels"

    @property
    def is_rate(self) -> bool:
        """Whether the loss lies between 0 and 1, as a share of rows or of pairs does."""
        return self.is_score and not self.for_regression

    def quoted(self, loss: float) -> float:
        return 1 - loss if self.is_score else loss


METRICS = {
    "accuracy": Metric("accuracy"),
    "balanced_accuracy": Metric("balanced accuracy"),
    "precision": Metric("precision"),
    "recall": Metric("recall"),
    "f1": Metric("F1"),
    "roc_auc": Metric("ROC AUC", needs="scores"),
    "log_loss": Metric("log loss", is_score=False, needs="probabilities"),
    "brier": Metric("Brier score", is_score=False, needs="probabilities"),
    "cost": Metric("cost", is_score=False),
    "rmse": Metric("RMSE", for_regression=True, is_score=False, unit_power=1),
    "mae": Metric("MAE", for_regression=True, is_score=False, unit_power=1),
    "mse": Metric("MSE", for_regression=True, is_score=False, unit_power=2),
    "r2": Metric("R²", for_regression=True),
}
# Of a benchmark, or of an imported search that does not say what it measured.
UNKNOWN_METRIC = "loss"


def default_metric(task: Task) -> str:
    return {"regression": "rmse", "benchmark": UNKNOWN_METRIC}.get(task, "accuracy")


def check_suits(metric: str, task: Task) -> None:
    regression = task == "regression"
    if METRICS[metric].for_regression != regression:
        suitable = ", ".join(name for name, other in METRICS.items() if other.for_regression == regression)
        raise OvertuneError(f"`metric` is {metric}, but the task is {task}. Choices: {suitable}.")

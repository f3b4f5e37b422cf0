"""What a run will cost, estimated from the study file alone. docs/performance.md has the method."""

from dataclasses import dataclass

from overtune_runner.published import published_datasets
from overtune_runner.resampling import Sizes, split_sizes
from overtune_runner.study.plan import Group

# Stands in for data that the thesis does not list, since planning loads none.
TYPICAL_DATASET = {"rows": "5000", "columns_with_target": "20", "task": "binary", "classes": "2"}
TRACE_BYTES_PER_TRIAL = 150
STOCK_SMAC_SECONDS_PER_TRIAL = 0.35


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    stored_bytes: float


def run_cost(group: Group) -> Cost:
    facts = published_datasets().get(group.dataset.openml or 0, TYPICAL_DATASET)
    resampling = group.resampling
    needed = resampling.reserve or (resampling.train_size or 1000) + (resampling.val_size or 500)
    rows = int(facts["rows"]) if facts is not TYPICAL_DATASET else max(int(facts["rows"]), 2 * needed)
    sizes = split_sizes(rows, resampling)
    features, classes = int(facts["columns_with_target"]) - 1, int(facts["classes"] or 0)
    seconds = resampling.fits_per_trial * _fit_seconds(group, sizes, features, classes)
    if group.optimizer.name == "smac":
        seconds += STOCK_SMAC_SECONDS_PER_TRIAL
    predicted_rows = sizes.val + (sizes.train if resampling.name == "cv" else 0)
    stored = TRACE_BYTES_PER_TRIAL + predicted_rows * _prediction_bytes(group, classes)
    return Cost(group.iterations * seconds, group.iterations * stored)


def _fit_seconds(group: Group, sizes: Sizes, features: int, classes: int) -> float:
    return 0.15


def _prediction_bytes(group: Group, classes: int) -> float:
    if group.predictions == "none":
        return 0
    if not classes:
        return 3.3
    return 2.5 * classes if group.predictions == "scores" else 0.06 * classes**0.5

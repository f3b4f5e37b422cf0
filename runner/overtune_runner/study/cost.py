"""What a run will cost, estimated from the study file alone. docs/performance.md has the method."""

import math
from functools import lru_cache
from typing import NamedTuple

from overtune_runner.resampling.base import MAX_TEST_ROWS, TRAIN_ROWS, VALIDATION_ROWS, Sizes
from overtune_runner.study.bundles import Bundle
from overtune_runner.study.plan import Group
from overtune_runner.study.published import published_datasets

# Planning loads no data, so this stands in for any dataset that the thesis does not list.
TYPICAL_DATASET = {"rows": "5000", "columns_with_target": "20", "task": "binary", "classes": "2"}
TRACE_BYTES_PER_TRIAL = 230
PROPOSAL_SECONDS = {
    "bo": 0.005,
    "bo-tho": 0.005,
    "smac": 0.17,
    "bo-gp": 0.5,
    **dict.fromkeys(("parego", "pibo", "bopro"), 0.03),
}
# What a booster's trial costs on the datasets of studies/boosting.yaml, against one of the built-in space.
BOOSTER_FACTORS = {"xgboost": 2, "lightgbm": 4, "catboost": 30}
SURROGATE_SECONDS = 0.002
# The number of folds that most of OpenML's tasks have.
TASK_FOLDS = 10
# The share of a run's cost that is saved when another run of its bundle has fitted the common trials.
SHARED_COST = {"random": 0.9, "sobol": 0.9, "grid": 0.9, "bo": 0.3, "bo-tho": 0.3}


class TrialSeconds(NamedTuple):
    """A power law for fitting, with 1,000 rows, 20 features and 2 classes as its unit, plus a cost per scored row."""

    fitting: float
    rows_power: float
    features_power: float
    classes_power: float
    regression_factor: float
    per_scored_row: float

    def of_fold(self, sizes: Sizes, features: int, classes: int) -> float:
        task = (classes / 2) ** self.classes_power if classes else self.regression_factor
        size = (sizes.train / 1000) ** self.rows_power * (features / 20) ** self.features_power
        return float(self.fitting * task * size + self.per_scored_row * (sizes.val + sizes.test))


MEASURED = TrialSeconds(0.047, 0.68, 0.63, 0.53, 2.3, 7.3e-7)


class Cost(NamedTuple):
    cpu_seconds: float
    stored_bytes: float


@lru_cache(maxsize=1024)
def run_cost(group: Group, model: TrialSeconds = MEASURED) -> Cost:
    facts = published_datasets().get(group.dataset.openml or 0, TYPICAL_DATASET)
    resampling = group.resampling
    sizes = _assumed_sizes(group, int(facts["rows"]), is_known=facts is not TYPICAL_DATASET)
    fold, refitted = resampling.fold_sizes(sizes), Sizes(sizes.train + sizes.val, 0, sizes.test)
    features, classes = int(facts["columns_with_target"]) - 1, int(facts["classes"] or 0)
    seconds = group.planned_fits * model.of_fold(fold, features, classes)
    seconds += group.expected_refits * model.of_fold(refitted, features, classes)
    seconds *= BOOSTER_FACTORS.get(group.experiment.space_title, 1)
    if group.dataset.yahpo:
        seconds = group.planned_trials * SURROGATE_SECONDS
    seconds += group.planned_trials * PROPOSAL_SECONDS.get(group.optimizer.name, 0)
    stored = TRACE_BYTES_PER_TRIAL + resampling.fits_per_trial * fold.val * _prediction_bytes(group, classes)
    return Cost(seconds, group.planned_trials * stored)


def _assumed_sizes(group: Group, rows: int, is_known: bool) -> Sizes:
    """Return the sizes of a run's parts. A table of unknown size is taken to be large enough for them."""
    resampling = group.resampling
    if not is_known:
        needed = resampling.reserve or (resampling.train_size or TRAIN_ROWS) + (resampling.val_size or VALIDATION_ROWS)
        rows = max(rows, 2 * int(needed))
    if folds := resampling.outer_folds or (group.dataset.openml_task and TASK_FOLDS):
        return resampling.sizes_beside(rows // folds, rows - rows // folds)
    if (reserve := resampling.reserved_rows(rows)) and not resampling.train_size:
        # The real table may be smaller than the assumed one, and have fewer training rows.
        val = resampling.val_size or min(VALIDATION_ROWS, reserve // 3)
        val = math.ceil(val * rows) if val < 1 else int(val)
        return Sizes(max(1, min(TRAIN_ROWS, reserve - val)), val, min(max(rows - reserve, 1), MAX_TEST_ROWS))
    return resampling.sizes(rows)


def bundle_seconds(bundle: Bundle) -> float:
    first, *followers = (run.group for run in bundle)
    unshared = (run_cost(group).cpu_seconds * (1 - SHARED_COST.get(group.optimizer.name, 0)) for group in followers)
    return run_cost(first).cpu_seconds + sum(unshared)


def _prediction_bytes(group: Group, classes: int) -> float:
    if group.predictions == "none":
        return 0
    if not classes:
        return 4.8
    return 2.5 * classes if group.predictions == "scores" else 0.06 * classes**0.5

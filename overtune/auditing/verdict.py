"""Audit a search: report what its files show about the winner, and what is missing to say more."""

from dataclasses import asdict, dataclass, field

import numpy as np
import polars as pl

from overtune.auditing.luck import expected_luck, is_calibrated
from overtune.auditing.searches import ForeignTrial, Hints, Scale, Search
from overtune_runner.analysis import estimators
from overtune_runner.analysis.estimators import Estimate
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.incumbents import with_incumbents
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.types import Array, Config
from overtune_runner.storage.verdicts import Gap, Verdict
from overtune_warehouse.output.audit_wording import missing_sentences


@dataclass
class Audit:
    """The result of auditing one search. Trials count from 1, and docs/audit.md describes each field."""

    name: str
    tool: str
    metric: str | None
    scale: Scale
    trials: int
    failed_trials: int
    stopped_trials: int
    best_trial: int
    best_config: Config
    validation_loss: float
    val_size: int | None
    # Estimates of the winner's true loss by method, with the most trusted first.
    estimates: dict[str, Estimate] = field(default_factory=dict)
    within_one_error: int | None = None
    enough_trials: int | None = None
    test_loss: float | None = None
    regret: float | None = None
    overtuning: float | None = None
    gaps: list[Gap] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        return Verdict.of(asdict(self) | asdict(self.scale))

    @property
    def missing(self) -> list[str]:
        return missing_sentences(self.verdict)


def audit_search(search: Search, hints: Hints) -> Audit:
    if not (succeeded := {number: trial for number, trial in enumerate(search.trials, 1) if trial.succeeded}):
        raise OvertuneError(f"{search.name} has {len(search.trials)} finished trials, and none has a score.")
    budget = max(trial.budget for trial in succeeded.values())
    numbers = [number for number, trial in succeeded.items() if trial.budget == budget]
    contenders, metric = [succeeded[number] for number in numbers], search.metric or hints.metric
    values = np.array([trial.value for trial in contenders])
    scale = Scale.of(search, metric, values.min() if search.direction == "minimize" else values.max())
    losses = scale.loss(values)
    winner, stopped = int(losses.argmin()), sum(trial.status == "stopped" for trial in search.trials)
    audit = Audit(
        search.name,
        search.tool,
        metric,
        scale,
        trials=len(search.trials),
        failed_trials=len(search.trials) - len(succeeded) - stopped,
        stopped_trials=stopped,
        best_trial=numbers[winner],
        best_config=contenders[winner].config,
        validation_loss=float(losses[winner]),
        val_size=hints.val_size if search.truth is None else len(search.truth),
    )
    # Trials that lost at a lower budget were candidates too.
    all_losses = np.append(losses, [scale.loss(t.value) for t in succeeded.values() if t.budget < budget])
    error_of_rows = _from_predictions(audit, search, contenders, winner)
    _from_calibration(audit, search, all_losses.clip(min=losses[winner]))
    error_of_folds = _from_folds(audit, contenders, winner)
    if (error := error_of_folds if error_of_rows is None else error_of_rows) is not None:
        audit.within_one_error = int((losses <= losses[winner] + error).sum())
        audit.enough_trials = numbers[estimators.within_one_error(losses, error)] if search.ordered else None
    _from_test_scores(audit, search, contenders, losses)
    if metric:
        most = 1 if METRICS[metric].is_rate else np.inf
        audit.estimates = {
            method: estimate.mapped(lambda loss: min(max(loss, 0), most))
            for method, estimate in audit.estimates.items()
        }
    return audit


def _from_predictions(audit: Audit, search: Search, trials: list[ForeignTrial], winner: int) -> float | None:
    if search.truth is None or search.metric is None:
        audit.gaps.append("common_rows" if search.tool == "recorder" else "predictions")
        return None
    scorer, rows = Scorer(search.metric, search.n_classes), np.arange(len(search.truth))
    predictions = [trial.predictions for trial in trials if trial.predictions is not None]
    if estimate := estimators.bootstrap_corrected(scorer, search.truth, predictions, rows):
        audit.estimates["bootstrap"] = estimate
    return scorer.standard_error(search.truth, predictions[winner])


def _from_calibration(audit: Audit, search: Search, losses: Array) -> None:
    if audit.metric and not is_calibrated(audit.metric):
        audit.gaps.append("calibration")
        return
    if audit.metric and audit.val_size:
        luck = expected_luck(audit.metric, losses, audit.val_size, search.adaptive)
        audit.estimates["calibrated"] = luck.mapped(lambda value: value + audit.validation_loss)
        if METRICS[audit.metric].for_regression:
            audit.gaps.append("extremes")
        return
    audit.gaps.append("range")


def _from_folds(audit: Audit, trials: list[ForeignTrial], winner: int) -> float | None:
    if len(own := trials[winner].folds or []) < 2:
        if "bootstrap" not in audit.estimates:
            audit.gaps.append("folds")
        return None
    by_fold = audit.scale.loss(np.array([own] + [t.folds for t in trials if t.folds and len(t.folds) == len(own)]))
    error = estimators.error_of_folds(by_fold[0])
    audit.estimates["tibshirani"] = Estimate.around(estimators.tibshirani_corrected(by_fold, 0), error)
    return error


def _from_test_scores(audit: Audit, search: Search, trials: list[ForeignTrial], losses: Array) -> None:
    tests = audit.scale.loss(np.array([trial.test for trial in trials], dtype=float))
    frame = pl.DataFrame({"val_loss": losses, "test_loss": tests}, nan_to_null=True).with_row_index("iteration", 1)
    final = with_incumbents(frame.with_columns(fidelity=1, origin=pl.lit(""))).row(-1, named=True)
    audit.test_loss = final["incumbent_test_loss"]
    if audit.test_loss is None:
        audit.gaps.append("test")
    elif frame["test_loss"].count() > 1:
        audit.regret, audit.overtuning = final["regret"], final["overtuning"] if search.ordered else None

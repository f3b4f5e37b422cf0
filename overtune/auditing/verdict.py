"""Audit a search: report what its files show about the winner, and what is missing to say more."""

from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction

import numpy as np
import polars as pl

from overtune.auditing.fold_range import range_from_folds
from overtune.auditing.luck import expected_luck, is_calibrated
from overtune.auditing.searches import ForeignTrial, Hints, Scale, Search
from overtune_runner.analysis import estimators
from overtune_runner.analysis.estimators import Estimate
from overtune_runner.analysis.tails import has_long_tails
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.incumbents import with_incumbents
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.types import Array, Config
from overtune_runner.storage.verdicts import Gap, Verdict
from overtune_warehouse.output.audit_wording import missing_sentences, opening_sentence, values_table, verdict_sentences

# These rule out every range.
FLAWS: tuple[Gap, ...] = ("copies", "long_tails", "extremes")
# Extreme values sway these little enough for the folds to show it.
STEADY_METRICS = ("mae", "rmsle")
# A winner is refitted on its validation rows too, which can lower its loss by about this share.
REFIT_GAIN = 0.05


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

    @property
    def no_range_reason(self) -> str:
        reasons = dict(zip(self.gaps, self.missing, strict=True))
        return next((reasons[gap] for gap in FLAWS if gap in reasons), "An interval needs the scores of several folds.")

    @property
    def best_value(self) -> float:
        return self.scale.value(self.validation_loss)

    @property
    def estimated_score(self) -> float | None:
        """The most trusted estimate, on the scale of `best_value`."""
        return next((self.scale.value(best.estimate) for best in self.estimates.values()), None)

    @property
    def score_interval(self) -> tuple[float, float] | None:
        best = next(iter(self.estimates.values()), None)
        if best is None or best.low is None or best.high is None:
            return None
        low, high = sorted((self.scale.value(best.low), self.scale.value(best.high)))
        return low, high

    def __str__(self) -> str:
        headers, rows = values_table(verdict := self.verdict)
        values = [f"{label}: {value}" + (f" (90% range {ends})." if ends else ".") for label, value, ends in rows]
        return "\n".join(
            [opening_sentence(self.name, verdict), f"Scale: {headers[0]}.", *values, *verdict_sentences(verdict)]
        )


def audit_search(search: Search, hints: Hints, draws: int = estimators.DRAWS) -> Audit:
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
        gaps=[search.flaw] if search.flaw else [],
    )
    # Trials that lost at a lower budget were candidates too.
    all_losses = np.append(losses, [scale.loss(t.value) for t in succeeded.values() if t.budget < budget])
    error_of_rows = _from_predictions(audit, search, contenders, winner, draws)
    error_of_folds = _from_folds(audit, search, contenders, winner)
    _from_calibration(audit, search, all_losses.clip(min=losses[winner]))
    if (error := error_of_folds if error_of_rows is None else error_of_rows) is not None:
        audit.within_one_error = int((losses <= losses[winner] + error).sum())
        audit.enough_trials = numbers[estimators.within_one_error(losses, error)] if search.ordered else None
    _from_test_scores(audit, search, contenders, losses)
    if "copies" in audit.gaps:
        audit.estimates = {}
    if audit.estimates and search.truth is None and not hints.short_tails and _may_hide_extremes(audit, search):
        audit.gaps.append("extremes")
    if set(FLAWS) & set(audit.gaps):
        audit.estimates = {method: Estimate(found.estimate) for method, found in audit.estimates.items()}
    if metric:
        most = 1 if METRICS[metric].is_rate else np.inf
        audit.estimates = {
            method: _with_refit(estimate).mapped(lambda loss: min(max(loss, 0), most))
            for method, estimate in audit.estimates.items()
        }
    return audit


def _with_refit(found: Estimate) -> Estimate:
    return found if found.low is None else replace(found, low=found.low * (1 - REFIT_GAIN))


def _may_hide_extremes(audit: Audit, search: Search) -> bool:
    """Return whether the scores may be errors that a few rows, which no fold had, would multiply."""
    if audit.metric is None:
        return search.is_regression or (
            search.tool == "scikit-learn" and not _are_counts(search.trials[audit.best_trial - 1].folds or [])
        )
    is_steady = audit.metric in STEADY_METRICS and "tibshirani" in audit.estimates
    return METRICS[audit.metric].for_regression and not is_steady


def _are_counts(scores: list[float]) -> bool:
    """Return whether the scores are ratios of counts, as a classifier's are and an R² or a negated error is not."""
    return all(score >= 0 and abs(Fraction(score).limit_denominator(10**6) - score) < 1e-14 for score in scores)


def _from_predictions(
    audit: Audit, search: Search, trials: list[ForeignTrial], winner: int, draws: int
) -> float | None:
    if search.truth is None or search.metric is None:
        audit.gaps.append("common_rows" if search.tool == "recorder" else "predictions")
        return None
    scorer = Scorer(search.metric, search.n_classes)
    units = np.arange(len(search.truth)) if search.units is None else search.units
    predictions = [trial.predictions for trial in trials if trial.predictions is not None]
    if has_long_tails(search.metric, search.truth, predictions[winner]):
        audit.gaps.append("long_tails")
    # The bootstrap takes rows to be alike, and those of different periods are not.
    if not search.follows_time and (
        found := estimators.bootstrap_corrected(scorer, search.truth, predictions, units, draws)
    ):
        audit.estimates["bootstrap"] = _no_narrower_than_chance(found, search.metric, len(np.unique(units)))
    return scorer.standard_error(search.truth, predictions[winner], units)


def _no_narrower_than_chance(found: Estimate, metric: str | None, n_rows: int | None) -> Estimate:
    """Even with no mistake in n rows, a rate of 3 in n is plausible."""
    if metric and n_rows and METRICS[metric].is_rate and found.high is not None:
        return replace(found, high=max(found.high, 3 / n_rows))
    return found


def _from_calibration(audit: Audit, search: Search, losses: Array) -> None:
    has_range = bool(audit.estimates)
    if audit.metric and not is_calibrated(audit.metric):
        audit.gaps.append("calibration")
    elif not (audit.metric and audit.val_size):
        audit.gaps += [] if has_range else ["range"]
    elif search.tool == "recorder" or search.truth is None:
        luck = expected_luck(audit.metric, losses, audit.val_size, search.adaptive)
        audit.estimates["calibrated"] = luck.mapped(lambda value: value + audit.validation_loss)


def _from_folds(audit: Audit, search: Search, trials: list[ForeignTrial], winner: int) -> float | None:
    if len(own := trials[winner].folds or []) < 2:
        if "bootstrap" not in audit.estimates:
            audit.gaps.append("folds")
        return None
    by_fold = audit.scale.loss(np.array([own] + [t.folds for t in trials if t.folds and len(t.folds) == len(own)]))
    found = range_from_folds(by_fold, search, audit.metric, audit.val_size)
    audit.estimates["tibshirani"] = _no_narrower_than_chance(found, audit.metric, audit.val_size)
    return estimators.error_of_folds(by_fold[0])


def _from_test_scores(audit: Audit, search: Search, trials: list[ForeignTrial], losses: Array) -> None:
    tests = audit.scale.loss(np.array([trial.test for trial in trials], dtype=float))
    frame = pl.DataFrame({"val_loss": losses, "test_loss": tests}, nan_to_null=True).with_row_index("iteration", 1)
    final = with_incumbents(frame.with_columns(fidelity=1, origin=pl.lit(""))).row(-1, named=True)
    audit.test_loss = final["incumbent_test_loss"]
    if audit.test_loss is None:
        audit.gaps.append("test")
    elif frame["test_loss"].count() > 1:
        audit.regret, audit.overtuning = final["regret"], final["overtuning"] if search.ordered else None

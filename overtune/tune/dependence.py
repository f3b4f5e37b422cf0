"""Tests whether a stricter split scores clearly worse than a shuffled one, with a quick forest that can memorize."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy import stats
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from overtune.tune import kinship
from overtune.tune.fitting import outputs
from overtune.tune.schema import Schema
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.splitting import Fold, Structure
from overtune_runner.core.types import Array

Kind = Literal["copies", "near copies", "entity", "time"]
MIN_ROWS, MAX_PROBED_ROWS, MAX_PROBED_CELLS = 40, 10_000, 500_000
TREES, FOLDS, STRETCHES = 20, 4, 6
# The one-sided significance level, and the least rise in the loss that counts.
FALSE_ALARMS, MIN_RISE = 0.01, 0.03
# The rise also varies with the forests and their training rows, which its spread over rows does not show.
ERROR_INFLATION = 1.2
# Rows that share all their categories can look like near copies, but real ones flatter a score far more.
MIN_NEAR_RISE = 0.15


@dataclass(frozen=True)
class Dependence:
    """A way in which rows depend on each other, with the quick forest's loss under either split."""

    kind: Kind
    # This is None for copies, and for the order of the file's rows.
    column: str | None
    shuffled_loss: float
    strict_loss: float


@dataclass(frozen=True)
class Finding:
    dependence: Dependence
    structure: Structure
    # The forest's mean error under the stricter split.
    error: float


@dataclass(frozen=True)
class Probe:
    X: Array
    y: Array
    scorer: Scorer
    strata: Array
    seed: int

    def worst_dependence(self, schema: Schema, left_out: pl.DataFrame) -> Finding | None:
        """Return the near copies, the entity or the order in time that flatters a shuffled split most."""
        if len(self.y) < MIN_ROWS:
            return None
        found = [
            self.of_groups("entity", name, groups) for name, groups in kinship.entity_columns(self.X, schema, left_out)
        ]
        for find in (kinship.fingerprint_groups, kinship.near_copy_groups):
            if (groups := find(self.X, schema)) is not None:
                found.append(self.of_groups("near copies", None, groups))
        if order := kinship.time_order(self.X, self.y, not self.scorer.n_classes, schema):
            found.append(self.of_time(*order))
        clear = list(filter(None, found))
        # An entity says more than near copies or an order do, so it wins unless another split is far worse.
        return next((one for one in clear if one.error >= 0.85 * max(other.error for other in clear)), None)

    def of_groups(self, kind: Kind, column: str | None, groups: Array) -> Finding | None:
        strict = Structure(self.strata, groups)
        # Whole groups are sampled, since thinning them would hide the dependence.
        rows = strict.arrange(np.arange(len(self.y)), self.seed)[: self._most_rows]
        if len(np.unique(groups[rows])) < 2 * FOLDS:
            return None
        folds = strict.folds(rows, FOLDS)
        # Other learners remember an id better than the forest does, so targets that differ by id settle it.
        is_certain = bool(column and kinship.is_entity_name(column)) and self._target_differs(rows, groups[rows])
        return self._compared(kind, column, strict, folds, self._shuffled(rows, FOLDS), groups[rows], is_certain)

    def of_time(self, column: str | None, times: Array) -> Finding | None:
        strict, everyone = Structure(times=times), np.arange(len(self.y))
        rows = strict.arrange(np.random.default_rng(self.seed).permutation(everyone)[: self._most_rows], self.seed)
        if len(np.unique(times[rows])) < kinship.MIN_TIMES:
            return None
        # These three train on two thirds of the rows on average, as three shuffled folds do.
        folds = strict.folds(rows, 5)[2:]
        # If the order means nothing, the rows are independent, so each is a unit of the test.
        units = np.concatenate([fold.val for fold in folds])
        # A target whose level moves from one stretch to the next settles it, even if the last stretches were calm.
        moves = self._target_differs(rows, np.arange(len(rows)) * STRETCHES // len(rows))
        return self._compared("time", column, strict, folds, self._shuffled(rows, 3), units, moves)

    def _target_differs(self, rows: Array, groups: Array) -> bool:
        samples = np.split(self.y[rows][groups.argsort()], np.unique(groups, return_counts=True)[1].cumsum()[:-1])
        return bool(np.ptp(self.y[rows]) and stats.kruskal(*samples).pvalue < FALSE_ALARMS / 10)

    @property
    def _most_rows(self) -> int:
        return max(min(MAX_PROBED_ROWS, MAX_PROBED_CELLS // self.X.shape[1]), 1000)

    def _shuffled(self, rows: Array, n_folds: int) -> list[Fold]:
        loose = Structure(self.strata)
        return loose.folds(loose.arrange(rows, self.seed), n_folds)

    def _compared(
        self,
        kind: Kind,
        column: str | None,
        structure: Structure,
        folds: list[Fold],
        shuffled: list[Fold],
        units: Array,
        is_certain: bool = False,
    ) -> Finding | None:
        """Compare both splits on the rows that the stricter validates. `units` says which of those go together."""
        rows = np.concatenate([fold.val for fold in folds])
        truth, (loose, strict) = self.y[rows], (self._predictions(split)[rows] for split in (shuffled, folds))
        before, after = self._errors(truth, loose), self._errors(truth, strict)
        places = np.unique(units, return_inverse=True)[1]
        rises = np.bincount(places, after - before - (after - before).mean())
        share, inflation = (MIN_NEAR_RISE, 1) if kind == "near copies" else (MIN_RISE, ERROR_INFLATION)
        error = inflation * np.sqrt((rises**2).sum() * len(rises) / max(len(rises) - 1, 1))
        least = share * before.sum()
        losses = [self.scorer.loss(truth, one if self.scorer.n_classes else one[:, 0]) for one in (loose, strict)]
        is_clear = (after - before).sum() > max(stats.t.isf(FALSE_ALARMS, len(rises) - 1) * error, least)
        if not (is_clear or (is_certain and (kind == "entity" or losses[1] > losses[0]))):
            return None
        return Finding(Dependence(kind, column, *losses), structure, float(after.mean()))

    def _errors(self, truth: Array, predicted: Array) -> Array:
        """Return a loss for each row that is smoother than a rate, and that one extreme target cannot swamp."""
        if self.scorer.n_classes:
            return np.asarray(((predicted - (truth[:, None] == np.arange(self.scorer.n_classes))) ** 2).sum(axis=1))
        return np.asarray(np.abs(predicted[:, 0] - truth).clip(max=np.ptp(np.quantile(self.y, [0.02, 0.98])) or np.inf))

    def _predictions(self, folds: list[Fold]) -> Array:
        predicted = np.zeros((len(self.y), self.scorer.n_classes or 1))
        kind = ExtraTreesClassifier if self.scorer.n_classes else ExtraTreesRegressor
        share = max(min(0.5, 20 / self.X.shape[1]), self.X.shape[1] ** -0.5)
        for fold in folds:
            forest = kind(TREES, max_features=share, random_state=self.seed).fit(
                self._rows(fold.train), self.y[fold.train]
            )
            predicted[fold.val] = outputs(forest, self._rows(fold.val), self.scorer.n_classes)
        # A probability of zero would make the log loss that is quoted mostly a count of such rows.
        return 0.99 * predicted + 0.01 / self.scorer.n_classes if self.scorer.n_classes else predicted

    def _rows(self, rows: Array) -> Array:
        # Trees work in float32.
        return np.asarray(self.X[rows].clip(-1e38, 1e38))

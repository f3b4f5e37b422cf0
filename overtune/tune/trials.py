"""Runs tune's trials within its budget, and keeps their validation predictions."""

from dataclasses import dataclass
from time import monotonic

import numpy as np

from overtune.tune.blending import Blender
from overtune.tune.fitting import Fitter
from overtune.tune.learners import LEARNERS
from overtune_runner.core.scoring import Scorer
from overtune_runner.core.splitting import Fold
from overtune_runner.core.trial import Failure, Losses, Outcome, Trial
from overtune_runner.core.types import Array, Config

# Below this many cells, no fit is long enough to be worth timing on a sample first.
PILOT_CELLS = 100_000
MAX_KEPT_VALUES = 100_000_000
# The search ends after this many trials in a row were skipped for lack of time.
MAX_SKIPS = 8
# Time forecasts are multiplied by this, since they are rough and the model must still be saved.
SAFETY = 1.25
NO_TIME = Failure("timeout", "It would not have fitted in the time left.")


@dataclass(frozen=True)
class Candidate:
    config: Config
    predictions: Array
    # A forecast of the time to fit it on all rows, and to measure its learning curve.
    finishing_seconds: float


class Candidates:
    """Evaluates trials for the search loop, and tells it when time or memory is up."""

    def __init__(self, fitter: Fitter, folds: list[Fold], scorer: Scorer, deadline: float) -> None:
        self._fitter, self._folds, self._scorer, self._deadline = fitter, folds, scorer, deadline
        validated = np.concatenate([fold.val for fold in folds])
        self.truth = fitter.y[validated]
        self._row_weights = None if fitter.row_weights is None else fitter.row_weights[validated]
        self.kept: list[Candidate] = []
        self._reserve = 0.0

    def evaluate(self, config: Config) -> Outcome:
        predictions, seconds, largest = [], [], self._folds[-1]
        growth = LEARNERS[config["learner"]].growth
        finishing_fits = (len(self._fitter.y) / len(largest.train)) ** growth + 1
        try:
            if not self._passes_pilots(config, growth, len(self._folds) + finishing_fits):
                return Outcome(failure=NO_TIME)
            for done, fold in enumerate(self._folds, 1):
                predicted, spent = self._fitter.validate(config, fold)
                predictions.append(predicted)
                seconds.append(spent)
                if not self._has_time(spent * (len(self._folds) - done + finishing_fits)):
                    return Outcome(failure=NO_TIME)
        except Exception as error:  # Whatever a learner raises is this trial's result.
            return Outcome(failure=Failure.of(error))
        stacked = np.concatenate(predictions).astype(np.float32)
        self.kept.append(Candidate(config, stacked, max(seconds) * finishing_fits))
        # The members of a large blend change slowly, and finding them takes time too.
        if self._deadline < np.inf and (len(self.kept) <= 30 or len(self.kept) % 10 == 0):
            self._reserve = self._finishing_seconds(self.blender().weights)
        losses = Losses(
            [self._scorer.loss(self.truth, stacked if self._scorer.n_classes else stacked[:, 0], self._row_weights)], {}
        )
        return Outcome(val=losses, fits=len(self._folds))

    def reason(self, trials: list[Trial]) -> str | None:
        if sum(candidate.predictions.size for candidate in self.kept) > MAX_KEPT_VALUES:
            return "memory"
        skipping = len(trials) > MAX_SKIPS and all(t.outcome.failure is NO_TIME for t in trials[-MAX_SKIPS:])
        return "time" if skipping or not self._has_time(0) else None

    def blender(self) -> Blender:
        return Blender(
            self._scorer, self.truth, np.array([candidate.predictions for candidate in self.kept]), self._row_weights
        )

    def affordable_blender(self) -> Blender:
        """Return a blender whose members can be refitted in time, dropping those that cost most for their weight."""
        while True:
            weights = (blender := self.blender()).weights
            costs = np.array([candidate.finishing_seconds for candidate in self.kept])
            if np.count_nonzero(weights) == 1 or monotonic() + self._finishing_seconds(weights) <= self._deadline:
                return blender
            del self.kept[int(np.argmax(costs * (weights > 0) / weights.clip(1e-9)))]

    def _passes_pilots(self, config: Config, growth: float, fits: float) -> bool:
        """Return whether pilot fits on 1/16 and 1/4 of the rows suggest that the trial will finish in time.

        A fit cannot be stopped once it has begun.
        """
        fold = self._folds[-1]
        if self._deadline == np.inf or not self.kept or len(fold.train) * self._fitter.X.shape[1] < PILOT_CELLS:
            return True
        for step in (16, 4):
            seconds = self._fitter.validate(config, Fold(fold.train[::step], fold.val[::step]))[1]
            if not self._has_time(seconds * 4**growth * fits):
                return False
        return True

    def _finishing_seconds(self, weights: Array) -> float:
        return sum(self.kept[trial].finishing_seconds for trial in np.flatnonzero(weights))

    def _has_time(self, seconds: float) -> bool:
        # There is always time for the first model, however short the budget.
        return not self.kept or monotonic() + SAFETY * (seconds + self._reserve) < self._deadline

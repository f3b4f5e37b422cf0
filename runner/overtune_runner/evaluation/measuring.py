"""What is measured of one fitted model on some rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from overtune_runner.core.scoring import Scorer
from overtune_runner.core.trial import Losses
from overtune_runner.core.types import Array, PredictionKind
from overtune_runner.evaluation.fast.lookup import CodedRows
from overtune_runner.evaluation.objectives import measure_objectives
from overtune_runner.evaluation.trial_models import Predict


@dataclass(frozen=True)
class Measurement:
    loss: float
    by_metric: dict[str, float]
    objectives: list[float]
    predicted: Array


@dataclass(frozen=True)
class Measurer:
    scorer: Scorer
    # What the run keeps of its validation predictions.
    kept: PredictionKind = "none"
    objectives: Sequence[str] = ()
    needs_standard_error: bool = False

    @property
    def n_scores(self) -> int:
        return self.scorer.n_classes if self.scorer.needs_scores else 0

    @property
    def n_kept_scores(self) -> int:
        return self.scorer.n_classes if self.kept == "scores" else self.n_scores

    def measure(self, model: Predict, part: CodedRows, with_objectives: bool = True) -> Measurement:
        losses = self.scorer.all_losses(part.rows.y, predicted := model(part, self.n_scores))
        if not np.isfinite(losses[self.scorer.metric]) or (self.n_scores and np.isnan(predicted).any()):
            raise FloatingPointError("The loss is not finite.")
        objectives = (
            self.objectives
            and with_objectives
            and measure_objectives(
                self.objectives,
                losses,
                part.rows,
                lambda rows: model(CodedRows(rows, part.levels), self.scorer.n_classes),
            )
        )
        return Measurement(losses[self.scorer.metric], losses, objectives or [], predicted)

    def to_keep(self, model: Predict, part: CodedRows, measured: Measurement) -> Array:
        predicted = measured.predicted if self.n_kept_scores == self.n_scores else model(part, self.n_kept_scores)
        return predicted.astype(np.int16 if self.scorer.n_classes and predicted.ndim == 1 else np.float32)


def over_folds(folds: list[Measurement]) -> Losses:
    means = {metric: sum(fold.by_metric[metric] for fold in folds) / len(folds) for metric in folds[0].by_metric}
    objectives = [sum(values) / len(folds) for values in zip(*(fold.objectives for fold in folds), strict=True)]
    return Losses([fold.loss for fold in folds], means, objectives)

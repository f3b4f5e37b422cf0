"""How much better the blend gets by being refitted on all rows."""

from dataclasses import dataclass

import numpy as np

from overtune.tune.blending import Blender
from overtune.tune.fitting import Blend, Fitter
from overtune_runner.core.splitting import Fold
from overtune_runner.core.types import Config

CURVE_FOLDS = 2
# The reducible part of the loss is assumed to shrink as n_rows ** -CURVE_POWER.
CURVE_POWER = 0.5


@dataclass(frozen=True)
class Curve:
    # The factor by which refitting on all rows changes the squared error.
    factor: float = 1.0
    # The blend as fitted on half of the last fold's training rows. It has not seen that fold's validation rows.
    last_blend: Blend | None = None


def learning_curve(fitter: Fitter, folds: list[Fold], blender: Blender, configs: list[Config]) -> Curve:
    """Extrapolate from the effect of halving the training rows."""
    weights, ends = blender.weights, np.cumsum([0, *(len(fold.val) for fold in folds)])
    whole, halved = 0.0, 0.0
    for position in range(len(folds))[-CURVE_FOLDS:]:
        fold, rows = folds[position], np.arange(ends[position], ends[position + 1])
        try:
            blend = fitter.fit_blend(configs, weights, fold.at_fidelity(0.5).train)
            halved += ((blend.outputs(fitter.X[fold.val]) - blender.targets(rows)) ** 2).sum()
        except Exception:  # A member cannot be fitted on so few rows, so there is no curve to extend.
            return Curve()
        whole += ((blender.blend(weights, rows) - blender.targets(rows)) ** 2).sum()
    share = np.mean([len(fold.train) for fold in folds]) / len(fitter.y)
    halvings = (1 - share**CURVE_POWER) / (2**CURVE_POWER - 1)
    return Curve(float(np.clip(whole / halved, 0.5, 1) ** halvings) if halved > 0 else 1.0, blend)

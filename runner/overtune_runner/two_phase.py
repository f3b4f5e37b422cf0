"""ML-Plan's selection: the best trials of a search are scored again on fresh splits of all pooled rows."""

import numpy as np

from overtune_runner.study.spec import RESCORED_TRIALS
from overtune_runner.trial import Losses, Trial

MARGIN = 0.03


def finalists(trials: list[Trial], has_unit: bool, seed: int) -> list[Trial]:
    """The best 25, and up to 25 drawn from the others near the best. With a unit, the margin is 3% of the loss."""
    top = max((trial.fidelity for trial in trials if trial.outcome.val), default=1)
    ranked = sorted(
        (trial.outcome.val.mean, place)
        for place, trial in enumerate(trials)
        if trial.outcome.val and trial.fidelity == top
    )
    half = RESCORED_TRIALS // 2
    near = [entry for entry in ranked[half:] if entry[0] - ranked[0][0] <= MARGIN * (ranked[0][0] if has_unit else 1)]
    drawn = sorted(np.random.RandomState(seed).permutation(len(near))[:half])
    return [trials[place] for _, place in ranked[:half] + [near[position] for position in drawn]]


def combined_loss(first: Losses, second: Losses) -> float:
    return (first.mean + float(np.percentile(second.by_fold, 75))) / 2

"""Two-phase selection, as in ML-Plan, scores the best trials again on fresh splits of all pooled rows."""

import numpy as np

from overtune_runner.core.ids import derive_seed
from overtune_runner.core.trial import Losses, Trial, scored_in_tier
from overtune_runner.remedies.base import Remedy

MARGIN = 0.03


class TwoPhase(Remedy):
    title = "two-phase"
    searched_share = 0.7
    rescored_trials, rescoring_splits = 50, 10

    def finalists(self, trials: list[Trial]) -> list[Trial]:
        """Return the best 25, and up to 25 drawn from those near the best. With a unit, the margin is relative."""
        ranked = sorted((t.outcome.val.mean, t.iteration, t) for t in scored_in_tier(trials) if t.outcome.val)
        half, best = self.rescored_trials // 2, ranked[0][0] if ranked else 0
        margin = MARGIN * (1 if self.facts.loss_unit is None else best)
        near = [trial for loss, _, trial in ranked[half:] if loss - best <= margin]
        drawn = np.random.RandomState(derive_seed(self.facts.seed, "finalists")).permutation(len(near))[:half]
        return [trial for _, _, trial in ranked[:half]] + [near[position] for position in sorted(drawn)]

    def combined_loss(self, first: Losses, second: Losses) -> float:
        return (first.mean + float(np.percentile(second.by_fold, 75))) / 2

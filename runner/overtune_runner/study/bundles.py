"""Finds the runs that fit some of the same models, so that each of those is fitted once.

The runs of one repetition share their split and seeds. What an optimizer proposes without feedback is then the same
for `bo` and `bo-tho`, and for every validation size that is drawn from one `reserve`.
"""

from collections import defaultdict
from functools import lru_cache

from overtune_runner.core.ids import digest
from overtune_runner.study.plan import Group, Run

# The first run fits the common models and has the most validation rows. The others reuse its trials.
Bundle = list[Run]


def bundle_runs(runs: list[Run]) -> list[Bundle]:
    """Group runs into bundles, in plan order, with those that differ only in repetition side by side."""
    by_kind: dict[str, dict[int, Bundle]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        by_kind[bundle_kind(run.group)][run.repetition].append(run)
    bundles = (bundle for by_repetition in by_kind.values() for bundle in by_repetition.values())
    return [sorted(bundle, key=lambda run: -(run.group.resampling.val_size or 0)) for bundle in bundles]


@lru_cache(maxsize=1024)
def bundle_kind(group: Group) -> str:
    """Return a key that is equal for groups in which a configuration at a given iteration gives the same model."""
    optimizer, resampling, dataset = group.optimizer, group.resampling, group.dataset
    if (
        dataset.is_benchmark
        or optimizer.option("plugin")
        or not all(remedy.allows_shared_fits for remedy in group.remedies)
    ):
        return digest(group.id, group.predictions)
    measures = optimizer.objectives, any(remedy.needs_standard_error for remedy in group.remedies)
    warm_start = optimizer.warm_start and optimizer.warm_start.sha256
    search = optimizer.kind.implementation, optimizer.option("initial_trials"), warm_start
    split = group.settings["resampling"]
    is_one_shuffled_split = resampling.fits_per_trial == 1 and not (resampling.reshuffle or resampling.remedies)
    is_counted = isinstance(resampling.val_size, int | None)
    if (
        resampling.reserve
        and is_one_shuffled_split
        and is_counted
        and not (dataset.group or dataset.time or any(measures))
    ):
        # The training and test rows are then the same, and fewer validation rows are the first of more.
        split = split | {"val_size": bool(resampling.val_size)}
    return digest(group.settings | {"optimizer": (search, measures), "resampling": split}, group.predictions)

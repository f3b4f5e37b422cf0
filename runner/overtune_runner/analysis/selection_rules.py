"""Other ways to choose a model from a finished run. A rule gives None where the run lacks what it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from overtune_runner.analysis.ensembles import weights_by_loss
from overtune_runner.analysis.estimators import within_one_error
from overtune_runner.analysis.stored_run import StoredRun
from overtune_runner.core.types import Array
from overtune_runner.evaluation.fast.shortcuts import shortcuts
from overtune_runner.optimizers.vectors import encode
from overtune_runner.search.regret_bound import RegretBound, Surrogate


@dataclass(frozen=True)
class Choice:
    # The chosen trials' iterations, with their weights.
    members: dict[int, float]
    val_loss: float
    # The last trial that the rule needed.
    last_trial: int


def trial_choice(run: StoredRun, iteration: int, last_trial: int | None = None) -> Choice:
    return Choice({iteration: 1.0}, run.trial(iteration)["val_loss"], last_trial or len(run.trials))


def one_standard_error(run: StoredRun) -> Choice | None:
    if (error := run.winners_error) is None:
        return None
    return trial_choice(
        run, run.contenders["iteration"][within_one_error(run.contenders["val_loss"].to_numpy(), error)]
    )


@shortcuts()
def surrogate(run: StoredRun) -> Choice:
    vectors, losses = encode(run.space(), run.configs), run.contenders["val_loss"].to_numpy()
    # A few diverged trials would otherwise decide every split.
    capped = losses.clip(max=np.quantile(losses, 0.9, method="lower"))
    means, _ = Surrogate(vectors, capped, trees=100).predict(vectors)
    return trial_choice(run, run.contenders["iteration"][int(np.lexsort((losses, means))[0])])


@shortcuts()
def early_stop(run: StoredRun) -> Choice | None:
    if run.job.group.resampling.n_folds == 1 or run.job.group.resampling.searched_share < 1:
        return None
    bound = RegretBound(run.space())
    for count, iteration in enumerate(run.contenders["iteration"], 1):
        if bound.reached(run.configs[:count], run.fold_losses[:count]):
            return trial_choice(run, run.trial(iteration)["incumbent"], iteration)
    return trial_choice(run, run.winner)


def ensemble(run: StoredRun) -> Choice | None:
    if not run.predictions:
        return None
    # The better trial wins a tie, and one of several with the same predictions stands for all.
    ranked = [i for i in run.contenders.sort("val_loss", "iteration")["iteration"] if i in run.predictions]
    iterations = list({run.predictions[i].tobytes(): i for i in reversed(ranked)}.values())
    iterations.sort(key=ranked.index)
    votes = np.array([as_votes(run.predictions[iteration], run.job.scorer.n_classes) for iteration in iterations])
    loss = partial(run.job.scorer.loss, run.truth)
    weights = weights_by_loss(votes, loss)
    members = {iteration: float(weight) for iteration, weight in zip(iterations, weights, strict=True) if weight}
    return Choice(members, loss(np.tensordot(weights, votes, 1)), len(run.trials))


def as_votes(predicted: Array, n_classes: int) -> Array:
    """Predictions in a form that can be averaged."""
    if not n_classes:
        return predicted.astype(np.float64)
    if predicted.ndim == 1:
        return np.eye(n_classes)[predicted]
    are_probabilities = predicted.min() >= 0 and np.allclose(predicted.sum(axis=1), 1, atol=1e-3)
    return np.asarray(predicted if are_probabilities else softmax(predicted, axis=1), dtype=np.float64)


RULES: dict[str, Callable[[StoredRun], Choice | None]] = {
    "one standard error": one_standard_error,
    "surrogate": surrogate,
    "early stop": early_stop,
    "ensemble": ensemble,
}

"""What a tuned model's report shows beyond its score, all from rows that the models had not seen."""

import numpy as np
import polars as pl

from overtune.tune.problem import TuningProblem
from overtune.tune.quiet import quiet_with_thread_limit
from overtune.tune.tuner import Tuning
from overtune_runner.core.metrics import METRICS
from overtune_runner.core.types import Array

# The importance takes at most this many rows for each column, and about the second number of predictions in all.
PERMUTED_ROWS, PERMUTED_PREDICTIONS, MIN_PERMUTED_ROWS = 1000, 30_000, 30
CALIBRATION_BINS, MIN_BIN_ROWS = 10, 20


def trial_table(tuning: Tuning, problem: TuningProblem) -> pl.DataFrame:
    """Return each trial with its validation loss in the target's unit, and its weight in the blend."""
    unit, rows = problem.target.scale ** METRICS[problem.scorer.metric].unit_power, []
    for trial in tuning.trials:
        settings = {key.partition(":")[2]: value for key, value in trial.config.items() if key != "learner"}
        shown = ", ".join(
            f"{key} {value:.3g}" if isinstance(value, float) else f"{key} {value}" for key, value in settings.items()
        )
        weight = sum(member["weight"] for member in tuning.report.members if trial.config.items() <= member.items())
        loss, failure = trial.outcome.val and unit * trial.outcome.val.mean, trial.outcome.failure
        rows.append((trial.iteration, trial.config["learner"], shown, loss, float(weight), failure and failure.message))
    schema = {"trial": int, "learner": str, "settings": str, "loss": float, "weight": float, "failure": str}
    return pl.DataFrame(rows, schema, orient="row")


def importance(tuning: Tuning, problem: TuningProblem) -> pl.DataFrame | None:
    """Return how much the loss rises when each column is shuffled, with the largest rise first."""
    if (blend := tuning.half_fitted) is None:
        return None
    random, n_columns = np.random.default_rng(0), problem.X.shape[1]
    n_rows = min(PERMUTED_ROWS, max(PERMUTED_PREDICTIONS // n_columns, MIN_PERMUTED_ROWS))
    # A small fold is taken several times, each with another shuffle.
    rows = np.resize(random.permutation(problem.folds[-1].val), n_rows)
    X, weights = problem.X[rows], None if problem.row_weights is None else problem.row_weights[rows]

    def loss(column: int | None) -> float:
        changed = X.copy()
        if column is not None:
            changed[:, column] = random.permutation(X[:, column])
        return problem.scorer.loss(
            problem.y[rows], tuning.model.decision.for_scoring(blend.outputs(changed), problem.scorer), weights
        )

    unit = problem.target.scale ** METRICS[problem.scorer.metric].unit_power
    with quiet_with_thread_limit(X.size):
        rises = unit * (np.array(list(map(loss, range(n_columns)))) - loss(None))
    return pl.DataFrame({"column": problem.schema.names, "rise": rises}).sort(
        "rise", descending=True, maintain_order=True
    )


def confusion(truth: Array, called: Array, n_classes: int) -> Array:
    """Return the numbers of rows by true and then called class."""
    return np.bincount(truth * n_classes + called, minlength=n_classes**2).reshape(n_classes, -1)


def calibration(truth: Array, probabilities: Array) -> pl.DataFrame:
    """Return the mean probability and the share that came true, in bins of equally many rows.

    With two classes, that is the positive class's probability. With more, it is that of the likeliest class.
    """
    label = np.ones(len(truth), int) if probabilities.shape[1] == 2 else probabilities.argmax(axis=1)
    rows = pl.DataFrame({"probability": probabilities[np.arange(len(truth)), label], "observed": truth == label})
    n_bins = max(1, min(CALIBRATION_BINS, len(truth) // MIN_BIN_ROWS))
    binned = rows.sort("probability").group_by(bin=pl.int_range(pl.len()) * n_bins // pl.len(), maintain_order=True)
    return binned.agg(pl.mean("probability", "observed"), rows=pl.len()).drop("bin")

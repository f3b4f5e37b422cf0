"""What tuning gains over the defaults, in test loss (Probst, Boulesteix and Bischl, 2019)."""

import inspect
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from ConfigSpace import ConfigurationSpace

from overtune_runner.analysis.explanations.surrogates import PARTS, Surrogates
from overtune_runner.core.ids import derive_seed
from overtune_runner.core.types import Array, Task
from overtune_runner.optimizers.vectors import choices_of, grid_of, is_numeric
from overtune_runner.space.component import Context
from overtune_runner.space.learners import LEARNERS
from overtune_runner.storage.analyses import TARGETS

CANDIDATES, GRID = 100, 15
MIN_TRIALS = 2 * PARTS
TEST_LOSS = TARGETS.index("test_loss")
# scikit-learn's defaults that its signatures give under another name, or as None.
RENAMED = {"hidden_units": 100, "C": 1.0, "max_depth": np.inf, "max_leaf_nodes": np.inf, "shrinkage": 0.0}
Row = dict[str, Any]


def tunability_rows(surrogates: Surrogates, task: Task, constant_loss: float) -> Iterator[tuple[str, Row]]:
    """Yield (table name, row) pairs. A space without the parameter `learner` counts as one learner."""
    space = surrogates.space
    for learner in choices_of(space["learner"]) if "learner" in space else [None]:
        own = [name for name in space if learner is None or name.startswith(f"{learner}:")]
        trials = int(surrogates.active_trials[[space.index_of[name] for name in own]].max(initial=0))
        defaults = _defaults(space, learner, own, task)
        if trials < MIN_TRIALS or not surrogates.switched(defaults[None])[1].all():
            continue
        at_defaults = surrogates.predict(surrogates.switched(defaults[None])[0])[:, 0, TEST_LOSS]
        # Draws are seeded by parameter name, so that every dataset is evaluated on the same candidates.
        drawn = {
            name: space[name].sample_vector(CANDIDATES, seed=np.random.RandomState(derive_seed(name))) for name in own
        }
        for name in [None, *own]:
            vectors = _varied(surrogates, defaults, {name: grid_of(space[name], GRID)} if name else drawn)
            if name and np.isnan(vectors[:, space.index_of[name]]).all():
                continue
            predicted = surrogates.predict(vectors)[:, :, TEST_LOSS]
            # The other forests choose the best point, or the gain would be optimistic like any tuned score.
            best = (predicted.sum(axis=0) - predicted).argmin(axis=1)
            gains = at_defaults - predicted[np.arange(PARTS), best]
            measures = {
                "default_loss": at_defaults.mean(),
                "gain": gains.mean(),
                "gain_se": gains.std(ddof=1) / PARTS**0.5,
            }
            yield "tunability", {"learner": learner, "parameter": name, "trials": trials, **measures}
            for vector, loss in zip(vectors, predicted.mean(axis=0), strict=True) if name is None else ():
                losses = {
                    "relative_loss": loss / constant_loss,
                    "relative_gain": (at_defaults.mean() - loss) / constant_loss,
                }
                yield "candidates", {"learner": learner, "config": _settings(space, own, vector), **losses}


def _varied(surrogates: Surrogates, defaults: Array, values: dict[str, Array]) -> Array:
    """Return the default point, followed by the legal points in which `values` replace the defaults."""
    raw = np.tile(defaults, (1 + len(next(iter(values.values()))), 1))
    for name, column in values.items():
        raw[1:, surrogates.space.index_of[name]] = column
    vectors, legal = surrogates.switched(raw)
    return np.asarray(vectors[legal])


def _defaults(space: ConfigurationSpace, learner: str | None, own: list[str], task: Task) -> Array:
    """Return the default vector: scikit-learn's defaults for a built-in learner, and the space's own otherwise.

    scikit-learn's values are clipped to the space's ranges.
    """
    values = {name: parameter.default_value for name, parameter in space.items()} | {"learner": learner}
    if (
        learner in LEARNERS
        and task != "benchmark"
        and {n.partition(":")[2] for n in own} == LEARNERS[learner].parameters_for(task).keys()
    ):
        estimator = LEARNERS[learner].build(Context(task, 1000, 0), **{n.partition(":")[2]: values[n] for n in own})
        inner = getattr(estimator, "regressor", None) or estimator
        signature = inspect.signature(type(inner)).parameters
        for name in own:
            short, parameter = name.partition(":")[2], space[name]
            value = signature[short].default if short in signature else None
            value = RENAMED.get(short) if value is None else value
            if is_numeric(parameter) and isinstance(value, int | float):
                values[name] = np.clip(value, *parameter.to_value(np.array([0.0, 1.0])))
            elif not is_numeric(parameter) and parameter.legal_value(value):
                values[name] = value
    return np.array([parameter.to_vector(values[name]) for name, parameter in space.items()], dtype=float)


def _settings(space: ConfigurationSpace, own: list[str], vector: Array) -> str:
    values = {
        name: np.asarray(space[name].to_value(x)).item()
        for name in own
        if not np.isnan(x := vector[space.index_of[name]])
    }
    return json.dumps(
        {name.rpartition(":")[2]: float(f"{v:.3g}") if isinstance(v, float) else v for name, v in values.items()}
    )

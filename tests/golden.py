"""Prints, as JSON, the results that must not change within a results version. test_golden.py compares them."""

import json
import logging
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.spaces import build_space
from contract import NEEDED
from overtune_runner.core.ids import derive_seed, digest
from overtune_runner.core.trial import Losses, Outcome
from overtune_runner.core.types import TASKS
from overtune_runner.evaluation.evaluator import Evaluator
from overtune_runner.evaluation.measuring import Measurer
from overtune_runner.execution.run_job import run_job
from overtune_runner.resampling.holdout import Holdout
from overtune_runner.space.models import Models
from overtune_runner.space.search_space import STEPS
from overtune_runner.study.optimizer_spec import OPTIMIZERS
from support import ROOT, job_on, messy_frame

# Short or convex fits, whose losses do not hang on the last bit of a product.
STEADY = {"max_iter": 10, "n_estimators": 10, "hidden_units": 10, "n_components": 5}
PLAIN = {"imputer": "SimpleImputer", "encoder": "OrdinalEncoder", "selector": "none", "reducer": "none"}
RESAMPLINGS = [
    {"name": "holdout", "reserve": 200, "val_size": 50, "train_size": 100},
    {"name": "holdout", "repeats": 2, "reshuffle": True, "selection": "set"},
    {"name": "cv", "folds": 3, "stratify": True, "selection": "two-phase"},
]


def rounded(config):
    return {name: f"{value:.5g}" if isinstance(value, float) else value for name, value in config.items()}


def made_up_outcome(self, iteration, config, fidelity, abandons):
    """A real fit would differ between processors, and the search would follow it."""
    loss = sum(derive_seed(name, value) % 97 for name, value in rounded(config).items()) / 97 / len(config)
    return Outcome(
        Losses([loss / 2], {}), Losses([loss + (1 - fidelity) / 8], {}, [len(config)] * len(self.measurer.objectives))
    )


def search_of(name):
    needed = (NEEDED | {"prior": {"prior": {"learner": "Ridge", "Ridge:alpha": 1.0}}})[OPTIMIZERS[name].needs]
    settings = {"optimizers": {"name": name, **needed}, "iterations": {"smac": 8, "bo-gp": 8, "bohb": 90}.get(name, 36)}
    if name == "grid":
        settings["space"] = f"{ROOT}/examples/boosting.py:BOOSTING"
    job = job_on(messy_frame("binary"), "binary", **settings, predictions="none")
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.multiple(Evaluator, validate=made_up_outcome, add_test_loss=lambda self, outcome: None),
    ):
        trials = run_job(job, Path(scratch)).trials
    return digest([(rounded(t.config), t.origin, f"{t.fidelity:.5g} {t.told_loss:.5g}") for t in trials])


def component_losses(task):
    """Each component's validation loss, with its parameters at their defaults."""
    job, space = job_on(messy_frame(task), task), build_space(task)
    evaluator = Evaluator(job.sample, job.folds, Measurer(job.scorer, "none"), job.seed, Models())
    for step in STEPS:
        for component in space[step].choices:
            chosen = {one: space[one].default_value for one in STEPS} | PLAIN | {"learner": "Ridge", step: component}
            own = {
                name: STEADY.get(name.partition(":")[2], parameter.default_value)
                for name, parameter in space.items()
                if name.partition(":")[0] in chosen.values() and ":" in name and "shrinkage" not in name
            }
            config = {name: np.asarray(value).item() for name, value in (chosen | own).items()}
            yield f"{step}={component}", evaluator.validate(1, config).val.mean


def split_of(resampling):
    job = job_on(messy_frame("binary"), "binary", resampling=resampling)
    two_phase = replace(job.splitter, spec=Holdout(name="holdout", selection="two-phase"))
    folds = job.splitter.folds(2) + two_phase.rescoring_folds()
    return digest(job.sample.test.y.tolist(), [(fold.train.tolist(), fold.searched.tolist()) for fold in folds])


def results():
    found = {f"search by {name}": search_of(name) for name in OPTIMIZERS}
    found |= {f"split {number}": split_of(resampling) for number, resampling in enumerate(RESAMPLINGS, 1)}
    for task in TASKS:
        space = build_space(task).to_serialized_dict()
        parameters = [rounded(parameter) for parameter in space["hyperparameters"]]
        found[f"{task} space"] = digest(parameters, space["conditions"], space["forbiddens"])
        found |= {f"{task} {component}": loss for component, loss in component_losses(task)}
    return found


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    print(json.dumps(results()))

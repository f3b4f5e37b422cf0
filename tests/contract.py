"""Drives an optimizer by name. As a script, it prints what every optimizer proposes."""

import json
import logging
import math
import tempfile
import warnings
from pathlib import Path

import ConfigSpace as cs

from overtune_runner.core.ids import digest
from overtune_runner.optimizers.base import Problem, optimizer_class, start
from overtune_runner.study.optimizer_spec import OPTIMIZERS

NEEDED = {None: {}, "prior": {"prior": {"model": "tree", "depth": 6}}, "objectives": {"objectives": ["features"]}}


def small_space():
    """With every kind of parameter, nested conditions and a forbidden pair."""
    space = cs.ConfigurationSpace(
        {
            "model": ["line", "tree", "net"],
            "scaled": [True, False],
            "solver": ["exact", "steps"],
            "depth": (1, 9),
            "one": "fixed",
        }
    )
    space.add(cs.Float("rate", (1e-4, 1.0), log=True), cs.Categorical("size", ["S", "M", "L"], ordered=True))
    space.add(
        cs.EqualsCondition(space["depth"], space["model"], "tree"),
        cs.EqualsCondition(space["solver"], space["model"], "net"),
        cs.EqualsCondition(space["rate"], space["solver"], "steps"),
        cs.ForbiddenAndConjunction(
            cs.ForbiddenEqualsClause(space["model"], "net"), cs.ForbiddenEqualsClause(space["scaled"], False)
        ),
    )
    return space


def small_loss(config, fidelity):
    return {"line": 0.5, "tree": 0.3, "net": 0.2}[config["model"]] + abs(math.log10(config.get("rate", 0.1)) + 2) / 20


def drive(name, space, budget, loss, seed=1, warm_start=(), **options):
    """Each proposal with its loss, until the fidelities add up to the budget."""
    spec = OPTIMIZERS[name].spec(name=name, **NEEDED[OPTIMIZERS[name].needs] | options)
    with tempfile.TemporaryDirectory() as scratch:
        problem = Problem(space, budget, seed, 1.0, Path(scratch), spec=spec, warm_start=list(warm_start))
        optimizer, told = start(optimizer_class(name), problem), []
        while sum(proposal.fidelity for proposal, _ in told) < budget and (proposal := optimizer.ask()):
            losses = loss(proposal.config, proposal.fidelity)
            losses = losses if isinstance(losses, list) else [losses, *[len(proposal.config)] * len(spec.objectives)]
            optimizer.tell_all(losses)
            told.append((proposal, losses[0] if len(losses) == 1 else losses))
    return told


def on_small_space(name, loss=small_loss, **options):
    # Stock SMAC is slow, and a grid must fit in its budget.
    return drive(name, small_space(), {"smac": 6, "grid": 40}.get(name, 14), loss, **options)


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    print(json.dumps({name: digest(repr(on_small_space(name))) for name in OPTIMIZERS}))

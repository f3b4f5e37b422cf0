"""All explanations of a set of runs."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl
from ConfigSpace import ConfigurationSpace

from overtune_runner.analysis.explanations.dependence import dependence_rows
from overtune_runner.analysis.explanations.importance import importance_rows
from overtune_runner.analysis.explanations.surrogates import PARTS, Surrogates
from overtune_runner.analysis.explanations.tunability import tunability_rows
from overtune_runner.core.incumbents import TIER
from overtune_runner.core.trial import FULL_TIER
from overtune_runner.core.types import Array, Task
from overtune_runner.optimizers.vectors import encode
from overtune_runner.space.models import space_of_trace
from overtune_runner.storage.trace import Trace

MIN_TRIALS, MAX_TRIALS = 10 * PARTS, 100_000
WITH_REGIONS = 15
Tables = dict[str, list[dict[str, Any]]]


def explain_runs(traces: list[Trace]) -> Tables:
    columns = ("config", "origin", "fidelity", "val_loss", "test_loss")
    trials = pl.concat(
        pl.DataFrame(one.trials.select(columns)).with_columns(split=one.header["run_seed"]) for one in traces
    )
    if len(trials := trials.filter(TIER == FULL_TIER).drop_nulls(["val_loss", "test_loss"])) < MIN_TRIALS:
        return {}
    trials = trials.sample(min(len(trials), MAX_TRIALS), seed=0)
    constant_loss = float(np.mean([one.header["constant_loss"] for one in traces]))
    # Losses worse than the constant predictor's are capped, or one diverged trial would explain everything.
    losses = trials.select("val_loss", "test_loss").to_numpy()
    losses = losses.clip(max=max(constant_loss, np.quantile(losses, 0.75)))
    splits = np.unique(trials["split"].to_numpy(), return_inverse=True)[1]
    header = traces[0].header
    return explain(space_of_trace(header), header["task"], trials["config"].to_list(), losses, splits, constant_loss)


def explain(
    space: ConfigurationSpace, task: Task, configs: list[str], losses: Array, splits: Array, constant_loss: float
) -> Tables:
    """Return the explanation tables. `configs` are JSON, and `losses` has a validation and a test column."""
    targets = np.column_stack([losses, losses[:, 1] - losses[:, 0]])
    surrogates = Surrogates(space, encode(space, list(map(json.loads, configs))), targets, splits)
    tables: Tables = defaultdict(list, importance=list(importance_rows(surrogates)))
    ranked = sorted(
        (row for row in tables["importance"] if row["target"] == "val_loss"), key=lambda row: -row["importance"]
    )
    for rank, row in enumerate(ranked):
        if row["trials"] >= 2 * PARTS:
            tables["partial_dependence"] += dependence_rows(surrogates, row["parameter"], by_region=rank < WITH_REGIONS)
    for table, row in tunability_rows(surrogates, task, abs(constant_loss) or 1.0):
        tables[table].append(row)
    return tables

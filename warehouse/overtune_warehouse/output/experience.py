"""Sums up a warehouse for the searches that learn from other datasets."""

import json
from collections import defaultdict

import polars as pl

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.types import Config
from overtune_runner.storage.experience import DatasetMetadata, Experience
from overtune_warehouse.reading import Warehouse

# Risks come from each run's best trials, since only good validation scores are optimistic.
# An effect that rests on this many trials is halved.
SHRINKAGE_TRIALS = 50
# Runs of different results versions are never mixed, so each dataset is represented by its newest.
NEWEST_RUNS = "(FROM runs QUALIFY results_version = max(results_version) OVER (PARTITION BY data_hash))"
GOOD_TRIALS = f"""
    WITH good AS (
        SELECT run_id, config, moe FROM trials
        WHERE moe IS NOT NULL AND config IS NOT NULL AND NOT diverged
        QUALIFY percent_rank() OVER (PARTITION BY run_id ORDER BY val_loss) <= 0.1
    ),
    centred AS (
        SELECT data_hash, metric, config, moe - avg(moe) OVER (PARTITION BY run_id) AS excess
        FROM good JOIN (SELECT DISTINCT run_id, data_hash, metric FROM {NEWEST_RUNS}) USING (run_id)
    )
    SELECT data_hash, config, excess / stddev_pop(excess) OVER (PARTITION BY data_hash, metric) AS risk
    FROM centred QUALIFY isfinite(risk)
"""
# Test losses on different splits differ, so each winner is set against the others of its split.
BEST_WINNERS = f"""
    SELECT config FROM (SELECT DISTINCT run_id, run_seed, metric, n_test, incumbent, test_loss FROM {NEWEST_RUNS}
                        WHERE data_hash = $data AND test_loss IS NOT NULL) r
    JOIN trials t ON t.run_id = r.run_id AND t.iteration = r.incumbent
    ORDER BY rank() OVER (PARTITION BY run_seed, metric, n_test ORDER BY r.test_loss),
             percent_rank() OVER (PARTITION BY metric, n_test ORDER BY r.test_loss), r.run_id
    LIMIT 8
"""
DATASETS = """
    SELECT DISTINCT ON (data_hash) dataset, openml_id, data_hash, task FROM runs ORDER BY data_hash, dataset
"""


def gather_experience(warehouse: Warehouse) -> Experience:
    good = warehouse.query(GOOD_TRIALS).partition_by("data_hash", as_dict=True)
    metadata = [
        DatasetMetadata(
            **dataset, risks=_risks(good[dataset["data_hash"],]), best=_best(warehouse, dataset["data_hash"])
        )
        for dataset in warehouse.query(DATASETS).sort("dataset").to_dicts()
        if (dataset["data_hash"],) in good
    ]
    if not metadata:
        raise OvertuneError(f"{warehouse.store} holds too few trials with a test loss to learn from.")
    return Experience(lessons=metadata)


def _best(warehouse: Warehouse, data_hash: str) -> list[Config]:
    return [json.loads(config) for config in warehouse.query(BEST_WINNERS, data=data_hash)["config"]]


def _risks(trials: pl.DataFrame) -> dict[str, float]:
    by_choice = defaultdict(list)
    for config, risk in trials.select("config", "risk").iter_rows():
        for name, value in json.loads(config).items():
            if ":" not in name and isinstance(value, str):
                by_choice[f"{name}={value}"].append(risk)
    return {
        choice: round(sum(risks) / (len(risks) + SHRINKAGE_TRIALS), 3) for choice, risks in sorted(by_choice.items())
    }

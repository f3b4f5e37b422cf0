"""Makes the tables `arms`, `contrasts` and `effects`."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection

from overtune_runner.study.spec import Baseline
from overtune_warehouse.build.arms import PLAIN_RULE, Arm, StudyArms
from overtune_warehouse.statistics.contrasts import OUTCOMES, contrasts, effects

GROUPS = """
    SELECT g.*, settings, rules FROM groups g JOIN (
        SELECT group_id, any_value(settings) AS settings,
               coalesce(list(DISTINCT rule ORDER BY rule) FILTER (rule <> 'incumbent'), []) AS rules
        FROM internal.planned JOIN groups USING (study, experiment, dataset, optimizer, resampling)
        JOIN internal.measured USING (run_id) LEFT JOIN internal.analysed USING (run_id)
        GROUP BY group_id
    ) USING (group_id) ORDER BY position
"""
KINDS = ("optimizer_name", "family", "resampling_name")
KEYS = ("without_thresholdout", "without_folds", "without_val_size", "without_optimizer")
SCHEMAS: dict[str, dict[str, Any]] = {
    "internal.arms": dict.fromkeys(("study", "arm", *Arm._fields, *KINDS, *KEYS), str)
    | {"has_thresholdout": bool, "position": int, "n_val": int},
    "internal.group_arms": dict.fromkeys(("study", "group_id", "rule", "arm"), str),
    "internal.pairs": dict.fromkeys(("study", "factor", "family_key", "arm", "baseline"), str) | {"to_baseline": bool},
}


def arm_tables(db: DuckDBPyConnection, baselines: dict[str, Baseline | None]) -> dict[str, pl.DataFrame]:
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in SCHEMAS}
    for (study,), frame in db.sql(GROUPS).pl().group_by("study", maintain_order=True):
        groups = [group | {"settings": json.loads(group["settings"])} for group in frame.to_dicts()]
        arms = StudyArms(groups, baselines[study])
        members = (
            {
                "group_id": group["group_id"],
                "rule": rule,
                "arm": arms.labels[arms.of_group[group["group_id"]]._replace(rule=rule)],
            }
            for group in groups
            for rule in (PLAIN_RULE, *group["rules"])
        )
        for name, own in zip(SCHEMAS, (arms.rows(), members, arms.pairs()), strict=True):
            rows[name] += [row | {"study": study} for row in own]
    return {name: pl.DataFrame(rows[name], schema) for name, schema in SCHEMAS.items()}


def comparison_tables(db: DuckDBPyConnection) -> Iterator[tuple[str, pl.DataFrame]]:
    choices, steps = db.sql("FROM internal.choices").pl(), db.sql("FROM internal.steps").pl()
    by_dataset = contrasts(db.sql("FROM internal.pairs").pl(), choices, steps)
    yield "contrasts", by_dataset.drop("family_key")
    yield "effects", effects(by_dataset)
    yield "internal.family_effects", _family_effects(db.sql(FAMILIES).pl(), choices, steps)


# The members of a family that an experiment runs under one resampling, with random search beside them.
FAMILIES = """
    SELECT DISTINCT g.study, to_json([g.experiment, g.resampling, g.family])::VARCHAR AS family_arm,
           own.arm, random.arm AS baseline, g.experiment, g.resampling, g.family
    FROM groups g
    JOIN internal.group_arms own USING (group_id)
    JOIN internal.arms a ON (a.study, a.arm) = (g.study, own.arm)
    JOIN internal.arms random ON (random.study, random.without_optimizer) = (a.study, a.without_optimizer)
    WHERE own.rule = 'incumbent' AND random.optimizer_name = 'random' AND g.optimizer_name <> 'random'
    QUALIFY random.position = min(random.position) OVER (PARTITION BY g.group_id)
"""


def _family_effects(members: pl.DataFrame, choices: pl.DataFrame, steps: pl.DataFrame) -> pl.DataFrame:
    """Compare each family as one arm, whose result is the mean of its members', since those share their splits."""
    numbers = pl.col(*OUTCOMES, "split_luck", "cpu_seconds")
    keys = ["study", "family_arm", "dataset", "metric", "split"]
    own = members.select("study", "arm", "family_arm").join(choices.filter("is_tuned_metric"), on=["study", "arm"])
    means = own.with_columns(numbers.mean().over(keys), arm="family_arm", can_cut=False).unique(keys).drop("family_arm")
    families = members.group_by("study", "baseline", "experiment", "resampling", "family", arm="family_arm").len(
        "optimizers"
    )
    pairs = families.select(
        "study",
        "arm",
        "baseline",
        factor=pl.lit("optimizer"),
        family_key=pl.format("{} {}", "experiment", "resampling"),
        to_baseline=False,
    )
    found = effects(contrasts(pairs, pl.concat([choices, means.select(choices.columns)]), steps))
    return found.filter(pl.col("overall"), ~pl.col("cut")).join(families, on=["study", "arm", "baseline"])

"""The tables that need SciPy. Each function makes the table of its name."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection
from scipy import stats

from overtune_runner.core.types import TASKS
from overtune_warehouse.statistics import pareto
from overtune_warehouse.statistics import statistical_tests as statistics
from overtune_warehouse.statistics.verdicts import FAMILY, by_experiment, by_group, overtuning_by_arm

BLOCK = ["study", "experiment", "resampling"]


def verdicts(db: DuckDBPyConnection) -> pl.DataFrame:
    """The verdicts on each group, which `summary` shows."""
    runs = db.sql(
        """SELECT group_id, g.study, g.experiment, g.resampling, g.optimizer,
                  spearman, selected_moe, split_luck, val_loss, test_loss,
                  -- Only a run on rows knows what chance scores.
                  if(runs.n_train > 0, constant_loss, NULL) AS constant_loss
           FROM groups g LEFT JOIN runs USING (group_id)"""
    ).pl()
    pooled = db.sql("SELECT group_id, pooled_spearman, scored_trials FROM trial_moe").fetchall()
    pooled_p = _frame([(key, statistics.correlation_p(*test)) for key, *test in pooled], ["group_id"], [], ["pooled_p"])
    return by_group(runs).drop(FAMILY).join(pooled_p, on="group_id", how="left")


def experiment_summary(db: DuckDBPyConnection) -> pl.DataFrame:
    return by_experiment(db.sql("SELECT s.* FROM summary s JOIN groups USING (group_id) ORDER BY position").pl())


def anova(db: DuckDBPyConnection) -> pl.DataFrame:
    """Do the optimizers' final selected MOEs differ on a dataset? With the ANOVA's two assumptions."""
    samples = db.sql(
        """SELECT study, experiment, resampling, dataset, optimizer, list(selected_moe ORDER BY repetition) AS moes
           FROM runs WHERE selected_moe IS NOT NULL GROUP BY ALL ORDER BY ALL"""
    ).pl()
    rows = []
    for keys, block in samples.group_by(*BLOCK, "dataset", maintain_order=True):
        moes = [values.to_numpy() for values in block["moes"]]
        together = statistics.levene_and_anova(moes)
        for optimizer, sample in zip(block["optimizer"], moes, strict=True):
            rows.append((*keys, optimizer, len(sample), statistics.shapiro_p(sample), *together))
    numbers = ["shapiro_p", "levene_p", "anova_f", "anova_p"]
    return _frame(rows, [*BLOCK, "dataset", "optimizer"], ["repetitions"], numbers)


def friedman(db: DuckDBPyConnection) -> pl.DataFrame:
    """Do the optimizers' final ranks differ over datasets? Friedman's test, with Nemenyi's critical difference."""
    losses = db.sql(
        """SELECT study, experiment, resampling, task, dataset,
                  list(try_cast(test_loss AS FLOAT) ORDER BY optimizer) AS losses
           FROM contests LEFT JOIN (SELECT group_id, test_loss FROM summary) USING (group_id)
           GROUP BY ALL HAVING count(test_loss) = max(optimizers) AND count(*) > 1 ORDER BY ALL"""
    ).pl()
    rows = []
    for keys, block in _by_scope(losses, BLOCK):
        matrix = np.array(block["losses"].to_list(), dtype=float)
        rows.append((*keys, *matrix.shape, *statistics.friedman(matrix)))
    numbers = ["friedman_statistic", "friedman_p", "critical_difference"]
    return _frame(rows, [*BLOCK, "scope"], ["datasets", "optimizers"], numbers)


def arm_ranks(db: DuckDBPyConnection) -> pl.DataFrame:
    """The final ranks of all of a study's arms, over the datasets on which each has a result under one metric."""
    losses = db.sql(
        """WITH cases AS (
               SELECT DISTINCT ON (study, dataset, arm) * FROM summary WHERE repetitions > 0
               ORDER BY study, dataset, arm, repetitions DESC, experiment
           ),
           counted AS (
               SELECT *, count(DISTINCT arm) OVER by_study AS arms,
                      count(refit_test_loss) OVER by_study = count(*) OVER by_study AS is_refitted
               FROM cases WINDOW by_study AS (PARTITION BY study)
           )
           SELECT study, if(is_refitted, 'refit', 'search') AS protocol, dataset, list(arm ORDER BY arm) AS labels,
                  list(try_cast(if(is_refitted, refit_test_loss, test_loss) AS FLOAT) ORDER BY arm) AS losses
           FROM counted GROUP BY ALL
           HAVING count(*) = max(arms) AND count(*) > 1 AND count(DISTINCT metric) = 1 ORDER BY ALL"""
    ).pl()
    rows = []
    for keys, block in losses.group_by("study", "protocol", maintain_order=True):
        matrix = np.array(block["losses"].to_list(), dtype=float)
        _, p, critical = statistics.friedman(matrix)
        ranks = zip(block["labels"][0], stats.rankdata(matrix, axis=1).mean(axis=0), strict=True)
        rows += [(*keys, arm, len(matrix), rank, p, critical) for arm, rank in ranks]
    return _frame(rows, ["study", "protocol", "arm"], ["datasets"], ["mean_rank", "friedman_p", "critical_difference"])


def overtuning_summary(db: DuckDBPyConnection) -> pl.DataFrame:
    return overtuning_by_arm(db.sql("FROM overtuning_runs ORDER BY study, arm, protocol").pl())


def dataset_correlations(db: DuckDBPyConnection) -> pl.DataFrame:
    """Does overfitting depend on a classification dataset's number of classes, or on its attainable score?"""
    groups = db.sql(
        """SELECT study, experiment, resampling, optimizer, n_classes::DOUBLE AS classes,
                  1 - min(test_loss) OVER (PARTITION BY study, experiment, resampling, dataset) AS attainable_score,
                  spearman, selected_moe
           FROM contests
           JOIN (SELECT group_id, n_classes FROM groups) USING (group_id)
           JOIN (SELECT group_id, metric, test_loss, spearman, selected_moe FROM summary) USING (group_id)
           WHERE task <> 'regression'
           -- Scores under different metrics are not comparable.
           QUALIFY count(DISTINCT metric) OVER (PARTITION BY study, experiment, resampling) = 1
           ORDER BY ALL"""
    ).pl()
    rows = []
    for keys, block in groups.group_by(*BLOCK, "optimizer", maintain_order=True):
        for factor in ("classes", "attainable_score"):
            for measure in ("spearman", "selected_moe"):
                x, y = block.select(factor, measure).drop_nulls().to_numpy().T
                rows.append((*keys, factor, measure, len(x), *statistics.spearman(x, y)))
    return _frame(rows, [*BLOCK, "optimizer", "factor", "measure"], ["datasets"], ["correlation", "correlation_p"])


def _by_scope(frame: pl.DataFrame, keys: list[str]) -> Iterator[tuple[tuple[Any, ...], pl.DataFrame]]:
    for values, block in frame.group_by(keys, maintain_order=True):
        yield (*values, "all"), block
        for task in TASKS:
            if len(part := block.filter(task=task)):
                yield (*values, task), part


def _frame(rows: list[Any], texts: list[str], counts: list[str], numbers: list[str]) -> pl.DataFrame:
    schema = dict.fromkeys(texts, pl.String) | dict.fromkeys(counts, pl.Int64) | dict.fromkeys(numbers, pl.Float64)
    return pl.DataFrame(rows, schema=schema, orient="row").fill_nan(None)


PUBLIC = (
    experiment_summary,
    anova,
    friedman,
    arm_ranks,
    overtuning_summary,
    dataset_correlations,
    pareto.pareto_fronts,
    pareto.hypervolumes,
)

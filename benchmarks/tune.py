"""`tune` against plain BO on the same rows. Run studies/held_out.yaml into STORE first. It resumes."""

import argparse
import json
import math
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import polars as pl
from sklearn import ensemble

from benchmarks.harness import plain_processes
from overtune.tune.estimators import TunedClassifier, TunedRegressor
from overtune_runner.analysis.stored_run import StoredRun
from overtune_runner.core.types import Array, Estimator
from overtune_runner.data.staging import staged_table
from overtune_runner.execution.scheduler import make_job
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import read_predictions, read_trace
from overtune_runner.study.plan import Run, distinct_runs
from overtune_runner.study.reading import read_study

MANY_TEST_ROWS = 5000


def measure(location: str, run: Run) -> dict[str, Any]:
    store = Store(location)
    if done := store.read(key := f"tune/{run.id}.json"):
        return dict(json.loads(done))
    table, trace = staged_table(store, run.group.dataset), read_trace(store, run.id)
    assert trace, f"{run} is missing."
    bo = StoredRun(make_job(run, table), trace, read_predictions(store, run.id, run.group.predictions) or {})
    split, sample, scorer = table.split(run.group.resampling, run.seed), bo.job.sample, bo.job.scorer
    classify, features = bool(scorer.n_classes), table.frame.drop(table.info.target)

    def predictions(model: Estimator, X: Any) -> Array:
        return np.asarray(model.predict_proba(X) if scorer.needs_scores else model.predict(X))

    def untuned(classifier: Estimator, regressor: Estimator) -> float:
        train, test = (np.hstack([rows.numbers, rows.codes]) for rows in (sample.pool, sample.test))
        model = (classifier if classify else regressor)(random_state=0).fit(train, sample.pool.y)
        return scorer.loss(sample.test.y, predictions(model, test))

    started = process_time()
    tuned = (TunedClassifier if classify else TunedRegressor)(metric=scorer.metric, independent=True)
    report = tuned.fit(features[split.pool], sample.pool.y).report_
    seconds, predicted, winner = process_time() - started, predictions(tuned, features[split.test]), bo.trial(bo.winner)
    row = {
        "dataset": table.info.name,
        "task": table.info.task,
        "metric": scorer.metric,
        "n_test": len(sample.test),
        "test": scorer.loss(sample.test.y, predicted),
        "test_se": scorer.standard_error(sample.test.y, predicted),
        "validation": report.validation_loss,
        "estimate": report.estimated_loss,
        "low": report.interval and report.interval[0],
        "high": report.interval and report.interval[1],
        "seconds": seconds,
        "estimating": report.cpu_seconds["estimate"] / report.cpu_seconds["search"],
        "bo_validation": winner["val_loss"],
        "bo_test": winner["test_loss"],
        "bo_refit": bo.test_loss(bo.test_predictions(bo.winner, refit=True)),
        "bo_regret": winner["test_loss"] - bo.trials["test_loss"].min(),
        # Fitting and proposing only, which understates BO's time: the rest is mixed with scoring the test rows.
        "bo_seconds": float(bo.trials.select("fit_seconds", "propose_seconds").to_numpy().sum()),
        "forest": untuned(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
        "booster": untuned(ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor),
    }
    store.write(key, json.dumps(row).encode())
    return row


def summarize(runs: pl.DataFrame) -> None:
    col = pl.col
    unit = pl.when(col("task") == "regression").then(col("test").mean().over("dataset")).otherwise(1)
    below, above = (
        ((col(end) - col("estimate")) ** 2 + (1.645 * col("test_se")) ** 2).sqrt() for end in ("low", "high")
    )
    runs = runs.with_columns(
        bias=(col("test") - col("estimate")) / unit,
        bo_bias=(col("bo_test") - col("bo_validation")) / unit,
        covered=(col("test") - col("estimate")).is_between(-below, above),
    )
    means = (
        "test",
        "bo_refit",
        "forest",
        "booster",
        "bo_regret",
        "seconds",
        "bo_seconds",
        "bias",
        "bo_bias",
        "covered",
    )
    datasets = runs.group_by("task", "dataset", "metric", "n_test").agg(
        col(*means).mean(), bias_se=col("bias").std() / pl.len().sqrt()
    )
    removed = (col("bo_refit") - col("test")) / col("bo_regret")
    datasets = datasets.with_columns(regret_removed=removed).sort("task", "dataset")
    print(datasets.with_columns(pl.selectors.float().round_sig_figs(4)).write_csv())
    for task, own in [
        ("all", datasets),
        *((task, part) for (task,), part in datasets.group_by("task", maintain_order=True)),
    ]:
        bias, bo_bias = (own[name].sum() / len(own) for name in ("bias", "bo_bias"))
        print(f"{task}: bias {bias:+.4f} (SE {math.hypot(*own['bias_se']) / len(own):.4f}), BO's {bo_bias:+.4f}")
    print(f"{runs['covered'].sum()} of {runs['covered'].count()} intervals cover the test loss.")
    print(
        "Estimating adds {:.0%} to the search, and at most {:.0%}.".format(
            *runs["estimating"].to_numpy().mean(keepdims=True), max(runs["estimating"])
        )
    )
    for rival in ("bo_refit", "forest", "booster"):
        print(
            f"Lower test loss than {rival} on {(datasets['test'] < datasets[rival]).sum()} of {len(datasets)} datasets."
        )
    print(f"No more CPU time than BO on {(datasets['seconds'] <= datasets['bo_seconds']).sum()} of {len(datasets)}.")
    print(
        "Share of BO's regret removed:",
        datasets.filter(col("n_test") >= MANY_TEST_ROWS)["regret_removed"].round(2).to_list(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--study", type=Path, default=Path("studies/held_out.yaml"))
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    runs = distinct_runs(read_study(options.study))
    with plain_processes(options.jobs) as pool:
        summarize(pl.DataFrame(list(pool.map(measure, [options.store] * len(runs), runs))))


if __name__ == "__main__":
    main()

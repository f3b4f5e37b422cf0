"""The split's luck has a mean of zero wherever it is reported, so subtracting it biases nothing."""

import numpy as np
import polars as pl
import pytest

from overtune_runner.core.splitting import Structure, strata_of
from overtune_runner.resampling.splitter import make_split
from overtune_runner.study.plan import plan_runs
from overtune_warehouse.statistics.luck import luck_facts, split_luck
from support import study_of

ROWS, TRIALS, RUNS = 90, 20, 1500


def header_of(metric="accuracy", **settings):
    group = plan_runs(study_of(metric=metric, **settings))[0].group
    return group, {"settings": group.settings, "metric": metric, "n_train": 1}


def simulated(metric, resampling):
    """Ridge regressions on random features, fitted on the real splits of one small table with a long-tailed target."""
    random, (group, header) = np.random.default_rng(0), header_of(metric, resampling=resampling)
    X = random.normal(size=(ROWS, 4))
    y = X[:, 0] + random.lognormal(size=ROWS)
    is_label = metric in ("accuracy", "brier")
    y = (y > np.median(y)).astype(int) if is_label else y
    structure = Structure(strata_of(y, 2 * is_label) if group.resampling.stratify else None)
    features = np.dstack([np.ones((TRIALS, ROWS)), X @ random.normal(size=(TRIALS, 4, 2))])
    trials = []
    for run in range(RUNS):
        split, by_part = make_split(ROWS, group.resampling, run, structure), {"val": [], "test": []}
        for fold in (folds := split.splitter.folds()):
            own, target = features[:, train := split.pool[fold.train]], y[train]
            predicted = (features @ np.linalg.solve(own.mT @ own + np.eye(3), own.mT @ target[:, None]))[..., 0]
            errors = {
                "accuracy": (predicted > 0.5) != y,
                "brier": (predicted.clip(0, 1) - y) ** 2,
                "mae": abs(predicted - y),
            }
            errors = errors.get(metric, (predicted - y) ** 2)
            for part, rows in (("val", split.pool[fold.val]), ("test", split.test)):
                by_part[part].append(errors[:, rows].mean(axis=1) ** (0.5 if metric == "rmse" else 1))
        trials.append([np.transpose(by_part[part]) for part in by_part])
    val, test = np.concatenate(trials, axis=1)
    frame = pl.DataFrame(
        {
            "val_fold_losses": val.tolist(),
            "test_fold_losses": test.tolist(),
            "val_loss": val.mean(1),
            "test_loss": test.mean(1),
        }
    ).with_columns(run_id=pl.int_range(pl.len()) // TRIALS, origin=pl.lit("random"), fidelity=1.0, moe=0.0)
    sizes = {"n_val": len(np.unique(np.concatenate([fold.val for fold in folds]))), "n_test": len(split.test)}
    runs = pl.DataFrame({"run_id": range(RUNS), **sizes, **luck_facts(header)})
    winners = frame.group_by("run_id").agg(
        moe=(pl.col("test_loss") - pl.col("val_loss")).get(pl.col("val_loss").arg_min())
    )
    return winners.join(split_luck(frame, runs), on="run_id")


@pytest.mark.parametrize(
    ("metric", "resampling"),
    [
        ("accuracy", "holdout"),
        ("accuracy", {"name": "holdout", "stratify": True}),
        ("accuracy", {"name": "cv", "folds": 4}),
        ("brier", {"name": "holdout", "selection": "set"}),
        ("mae", {"name": "holdout", "reserve": 70, "val_size": 10}),
        ("rmse", "holdout"),
        ("rmse", {"name": "cv", "folds": 3, "stratify": True}),
    ],
)
def test_the_luck_has_a_mean_of_zero(metric, resampling):
    runs = simulated(metric, resampling)
    luck = runs["split_luck"].to_numpy()
    assert len(runs) == RUNS and abs(luck.mean()) < 3 * luck.std() / RUNS**0.5
    # The same check does notice the bias of trials that are picked by their validation loss.
    assert runs["moe"].mean() > 5 * runs["moe"].std() / RUNS**0.5


@pytest.mark.parametrize(
    "settings",
    [
        {"metric": "roc_auc"},
        {"metric": "f1"},
        {"stop": {"patience": 5}},
        {"resampling": {"name": "holdout", "reshuffle": True}},
        {"resampling": {"name": "holdout", "repeats": 2}},
        {"resampling": {"name": "holdout", "selection": "two-phase"}},
        {"resampling": {"name": "cv", "racing": "forgiving"}},
    ],
)
def test_it_is_not_reported_where_it_would_be_biased(settings):
    assert luck_facts(header_of(**settings)[1]).get("luck_power") is None

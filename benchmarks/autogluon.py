"""`tune` at its defaults against AutoGluon's tree models with 8-fold bagging, on one core each. It resumes.

PYTHON is an interpreter that has autogluon.tabular, lightgbm, catboost and xgboost.
"""

import argparse
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

import polars as pl

from benchmarks.harness import plain_processes
from benchmarks.tables import held_out_predictions, remembered, shared_table, tuned_on
from overtune_runner.core.scoring import Scorer

# The datasets were fixed before any loss was seen, and the portfolio was chosen on others.
DATASETS = (1590, 151, 38, 1489, 1053, 287, 42727, 574)
MAX_TRAINING_ROWS = 8000


def split(openml_id: int) -> tuple[pl.DataFrame, pl.DataFrame, str, str]:
    rows = shared_table(openml_id)[1].sample(fraction=1, shuffle=True, seed=0)
    n_train, is_binary = min(MAX_TRAINING_ROWS, 4 * len(rows) // 5), rows["y"].n_unique() == 2
    kind = (
        ("regression", "rmse")
        if rows["y"].dtype.is_float()
        else ("binary", "roc_auc")
        if is_binary
        else ("multiclass", "log_loss")
    )
    return rows[:n_train], rows[n_train:], *kind


def ours(openml_id: int) -> dict[str, Any]:
    (train, test, _, metric), started = split(openml_id), process_time()
    model = tuned_on(train, metric=metric)
    seconds, (scorer, truth, predicted) = process_time() - started, held_out_predictions(model, test)
    return {"rows": len(train), "metric": metric, "loss": scorer.loss(truth, predicted), "seconds": seconds}


def theirs(openml_id: int, python: str) -> dict[str, Any]:
    train, test, task, metric = split(openml_id)
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in (("train", train), ("test", test.drop("y"))):
            rows.cast({pl.Categorical: pl.String}).write_parquet(Path(folder, f"{name}.parquet"))
        command = [python, "-P", str(Path(__file__).with_name("autogluon_fit.py")), folder, task, metric]
        seconds, models = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": ""}).split()[-2:]
        predicted = pl.read_parquet(Path(folder, "predicted.parquet")).to_numpy()
    is_regression = task == "regression"
    scorer = Scorer(metric, 0 if is_regression else predicted.shape[1])
    loss = scorer.loss(test["y"].to_numpy(), predicted[:, 0] if is_regression else predicted)
    return {"their_loss": loss, "their_seconds": float(seconds), "their_models": int(models)}


def measure(folder: Path, python: str, openml_id: int) -> dict[str, Any]:
    rival = remembered(folder / f"autogluon-{openml_id}.json", partial(theirs, openml_id, python))
    own = remembered(folder / f"tune-{openml_id}.json", partial(ours, openml_id))
    return {"dataset": shared_table(openml_id)[0]} | own | rival


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", metavar="PYTHON")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    with plain_processes(1) as pool:
        rows = pl.DataFrame(list(pool.map(partial(measure, options.folder, options.python), DATASETS)))
    rows = rows.with_columns(
        loss_ratio=pl.col("loss") / pl.col("their_loss"), time_ratio=pl.col("seconds") / pl.col("their_seconds")
    )
    print(rows.with_columns(pl.selectors.float().round_sig_figs(4)).write_csv())
    print(
        rows.select(pl.median("loss_ratio", "time_ratio"), total_time_ratio=pl.sum("seconds") / pl.sum("their_seconds"))
    )


if __name__ == "__main__":
    main()

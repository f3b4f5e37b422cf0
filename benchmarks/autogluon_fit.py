"""Fits AutoGluon's tree models with 8-fold bagging. `benchmarks.autogluon` runs it in an environment of its own."""

import os
import sys
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

METRICS = {"rmse": "root_mean_squared_error"}
TREES = ("GBM", "CAT", "XGB", "RF", "XT")


def main(folder: Path, task: str, metric: str) -> None:
    from autogluon.tabular.configs.hyperparameter_configs import get_hyperparameter_config

    train, test = (pd.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
    models = {name: settings for name, settings in get_hyperparameter_config("default").items() if name in TREES}
    before = sum(os.times()[:4])
    predictor = TabularPredictor("y", task, METRICS.get(metric, metric), path=str(folder / "models"), verbosity=0)
    serial = {"fold_fitting_strategy": "sequential_local"}
    predictor.fit(
        train, hyperparameters=models, num_bag_folds=8, num_stack_levels=0, num_cpus=1, ag_args_ensemble=serial
    )
    seconds = sum(os.times()[:4]) - before
    predicted = predictor.predict(test).to_frame() if task == "regression" else predictor.predict_proba(test)
    predicted.rename(columns=str).to_parquet(folder / "predicted.parquet")
    print(seconds, len(predictor.model_names()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])

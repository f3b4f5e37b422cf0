"""How often the search classes' interval and `audit`'s ranges hold on grids over one learner, and what they cost."""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from time import process_time
from typing import Any

import numpy as np
import polars as pl
from sklearn import model_selection
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import overtune
from benchmarks import damage
from overtune.auditing.from_sklearn import read_fitted
from overtune.auditing.searches import Hints
from overtune.auditing.verdict import audit_search

# The methods were chosen on the first set.
DATASETS: dict[str, dict[str, tuple[int, ...]]] = {
    "develop": {"classification": (1590, 1489, 151), "regression": (287, 507), "long tails": (42688, 287, 42225)},
    "report": {"classification": (1053, 4534, 1497, 4538), "regression": (42727, 287, 546), "long tails": (574, 507)},
}
KERNEL = {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.1, 1]}
TREE = {"max_depth": [2, 3, 5, 8, None], "min_samples_leaf": [1, 3, 10, 20]}
NEIGHBOURS = {"n_neighbors": [1, 3, 5, 9, 15, 25], "weights": ["uniform", "distance"]}
CLASSIFIERS = [
    (SVC(), KERNEL),
    (DecisionTreeClassifier(random_state=0), TREE),
    (KNeighborsClassifier(), NEIGHBOURS),
    (LogisticRegression(), {"alpha": np.logspace(3, -2, 8)}),
    (DecisionTreeClassifier(random_state=0, max_features="sqrt"), TREE),
]
REGRESSORS = [
    (SVR(), KERNEL),
    (DecisionTreeRegressor(random_state=0), TREE),
    (KNeighborsRegressor(), NEIGHBOURS),
    (Ridge(), {"alpha": np.logspace(-2, 3, 10)}),
    (DecisionTreeRegressor(random_state=0, max_features="sqrt"), TREE),
]
REGRESSION_SCORES = ("r2", "neg_root_mean_squared_error", "neg_mean_absolute_error", "neg_mean_squared_error")


def arrays(train: pl.DataFrame, test: pl.DataFrame) -> tuple[Any, ...]:
    """Return the features and targets of both tables as standardized numbers."""
    rows, n = pl.concat([train, test[:5000]]), len(train)
    X = np.nan_to_num(rows.drop("y").select(pl.all().to_physical().cast(pl.Float64)).to_numpy())
    X, y = (X - X[:n].mean(axis=0)) / (X[:n].std(axis=0) + (X[:n].std(axis=0) == 0)), rows["y"].to_numpy()
    y = (y - y[:n].mean()) / y[:n].std() if y.dtype.kind == "f" else y
    return X[:n], y[:n], X[n:], y[n:]


def searches(part: str, repetitions: int, n_rows: int) -> Iterator[tuple[str, Any, tuple[Any, ...]]]:
    for kind, ids in DATASETS[part].items():
        for seed, openml_id in zip(range(repetitions // 2 if kind == "long tails" else repetitions), cycle(ids)):
            random = np.random.default_rng([seed, openml_id])
            rows = arrays(*(damage.long_tails if kind == "long tails" else damage.clean)(openml_id, n_rows, random))
            scores = ("accuracy", "roc_auc" if len(np.unique(rows[1])) == 2 else "balanced_accuracy")
            estimator, grid = (CLASSIFIERS if kind == "classification" else REGRESSORS)[seed % 5]
            scoring = str(random.choice(scores if kind == "classification" else REGRESSION_SCORES))
            yield kind, overtune.GridSearchCV(estimator, grid, scoring=scoring), rows


def intervals(search: Any, n_rows: int, short_tails: bool) -> dict[str, tuple[float, float] | None]:
    scores, hints = read_fitted(search), Hints(val_size=n_rows, short_tails=short_tails)
    means = replace(scores, trials=[replace(trial, folds=None) for trial in scores.trials])
    return {
        "search class": search.interval_,
        "audit: folds and size": audit_search(scores, hints).score_interval,
        "audit: folds": audit_search(scores, replace(hints, val_size=None)).score_interval,
        "audit: size": audit_search(means, hints).score_interval,
    }


def coverage(part: str, repetitions: int) -> pl.DataFrame:
    rows = []
    for kind, search, (X, y, X_test, y_test) in searches(part, repetitions, 400):
        score = search.fit(X, y).score(X_test, y_test)
        for source, ends in intervals(search, len(y), short_tails=kind == "regression").items():
            rows.append({"kind": kind, "source": source, "held": ends and ends[0] <= score <= ends[1]})
    counts = {"searches": pl.len(), "given": pl.col("held").count(), "held": pl.sum("held")}
    return pl.DataFrame(rows).group_by("kind", "source", maintain_order=True).agg(**counts)


def time_ratios() -> Iterator[str]:
    for n_rows in (400, 2000, 4000):
        for _, ours, (X, y, *_) in searches("develop", 4, n_rows):
            if not isinstance(ours.estimator, SVC | SVR) or n_rows == 400:
                seconds = []
                for search in (model_selection.GridSearchCV(**ours.get_params(deep=False)), ours) * 2:
                    started = process_time()
                    search.fit(X, y)
                    seconds.append(process_time() - started)
                ratio = min(seconds[1::2]) / min(seconds[::2])
                yield f"{n_rows},{type(ours.estimator).__name__},{ours.scoring},{min(seconds[::2]):.2f},{ratio:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["develop", "report", "time"])
    parser.add_argument("--repetitions", type=int, default=100)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.part == "time":
        print("rows,estimator,scoring,scikit-learn's seconds,ratio", *time_ratios(), sep="\n")
    else:
        print(coverage(options.part, options.repetitions).write_csv())


if __name__ == "__main__":
    main()

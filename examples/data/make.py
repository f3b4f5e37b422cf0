"""Writes the made-up files that the README and the docs use. No row describes a real person."""

from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from sklearn.model_selection import RandomizedSearchCV, train_test_split
from sklearn.tree import DecisionTreeClassifier

FOLDER = Path(__file__).parent
ROWS, NEW_ROWS = 400, 10

random, total = np.random.RandomState(0), ROWS + NEW_ROWS
customers = pd.DataFrame(
    {
        "customer_id": [f"C{number:04d}" for number in range(1, total + 1)],
        "plan": random.choice(["basic", "plus", "premium"], total),
        "months": random.randint(1, 61, total),
        "monthly_fee": random.uniform(10, 90, total).round(2),
        "support_calls": random.poisson(1.5, total),
    }
)
log_odds = customers.eval("(plan == 'basic') - 0.06 * months + 0.02 * monthly_fee + 0.6 * support_calls - 1")
customers["churned"] = np.where(log_odds + random.logistic(size=total) > 0, "yes", "no")
known, new = customers[:ROWS], customers[ROWS:].drop(columns="churned")
known.to_csv(FOLDER / "churn.csv", index=False)
new.to_csv(FOLDER / "new-customers.csv", index=False)

grid = {"max_depth": range(1, 11), "min_samples_leaf": [1, 3, 10, 30], "max_features": [2, 4, 6]}
search = RandomizedSearchCV(DecisionTreeClassifier(random_state=0), grid, n_iter=30, random_state=0)
X, y = pd.get_dummies(known.drop(columns=["customer_id", "churned"])), known["churned"]
search.fit(X, y)
# Without the timings, every run of this script writes the same file.
pd.DataFrame(search.cv_results_).filter(regex="^(?!.*_time$)").round(6).to_csv(FOLDER / "cv_results.csv")

runs = []
for seed in range(10):
    train, rest = train_test_split(X.index, train_size=0.4, random_state=seed)
    val, test = train_test_split(rest, test_size=2 / 3, random_state=seed)
    for name, sampler in (("random", optuna.samplers.RandomSampler), ("TPE", optuna.samplers.TPESampler)):
        study = optuna.create_study(sampler=sampler(seed=seed), direction="maximize")
        for number in range(20):
            trial = study.ask()
            sizes = {key: trial.suggest_int(key, 1, 30, log=True) for key in ("max_depth", "min_samples_leaf")}
            tree = DecisionTreeClassifier(**sizes, random_state=0).fit(X.loc[train], y[train])
            scores = [tree.score(X.loc[rows], y[rows]) for rows in (val, test)]
            study.tell(trial, scores[0])
            runs.append((name, seed, number, *scores))
columns = ["sampler", "seed", "trial", "val_accuracy", "test_accuracy"]
pd.DataFrame(runs, columns=columns).round(6).to_csv(FOLDER / "runs.csv", index=False)

"""Writes the made-up files that the README and the docs use. No row describes a real person."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import RandomizedSearchCV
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
search.fit(pd.get_dummies(known.drop(columns=["customer_id", "churned"])), known["churned"])
# Without the timings, every run of this script writes the same file.
pd.DataFrame(search.cv_results_).filter(regex="^(?!.*_time$)").round(6).to_csv(FOLDER / "cv_results.csv")

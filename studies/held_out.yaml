# Plain BO on the datasets that played no part in choosing tune's recipe. benchmarks/tune.py compares tune with it.
name: held-out
optimizers: [bo]
repetitions: 9
experiments:
  - name: balanced
    datasets: [151, 1494, 4534, 18, 40982, 41027, 287, 507, 546, 574]

  # Under 10% positives, so tune picks ROC AUC.
  - name: imbalanced
    datasets: [1068, 40983]
    metric: roc_auc

# Searches on datasets that played no part in calibrating `audit`. benchmarks/luck.py checks its range on them.
name: luck-check
optimizers: [random, bo]
repetitions: 5
iterations: 100
predictions: none

experiments:
  - name: accuracy
    datasets: [15, 50, 469, 1489, 1510, 23381]   # breast-w, tic-tac-toe, analcatdata_dmft, phoneme, wdbc, dresses-sales
  - name: roc-auc
    datasets: [38, 1049, 1050]   # sick, pc4, pc3
    metric: roc_auc
  - name: rmse
    datasets: [42225, 42688, 42727]   # diamonds, Brazilian_houses, colleges

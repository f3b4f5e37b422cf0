# Short searches under the metrics that the other studies lack. benchmarks/luck.py calibrates `audit` on them.
name: luck
datasets: [1489, 37, 1464, 40994]   # phoneme, diabetes, blood-transfusion, climate-model-simulation-crashes
optimizers: [random, bo]
repetitions: 6
iterations: 100
predictions: none

experiments:
  - {name: roc-auc, metric: roc_auc}
  - {name: log-loss, metric: log_loss, seed: 1}
  - {name: brier, metric: brier, seed: 2}

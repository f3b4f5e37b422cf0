# Short searches under the metrics that the other studies lack. benchmarks/luck.py calibrates `audit` on them.
name: luck
datasets: [37, 1464, 1063, 40994]   # diabetes, blood-transfusion, kc2, climate-model-simulation-crashes
optimizers: [random, bo]
repetitions: 5
iterations: 100
predictions: none

experiments:
  - {name: roc-auc, metric: roc_auc}
  - {name: log-loss, metric: log_loss, seed: 1}
  - {name: brier, metric: brier, seed: 2}

# Does tuning XGBoost overtune, and does reshuffling the validation rows help?
name: reshuffling
datasets:
  - {builtin: breast_cancer}
  - {builtin: wine}
  - {path: data/churn.csv, target: churned}
metric: {binary: roc_auc, multiclass: log_loss}
space: xgboost
optimizers: [random]
resampling:
  - {name: holdout, outer_folds: 3, refit: incumbents, label: holdout}
  - {name: holdout, reshuffle: true, outer_folds: 3, refit: incumbents, label: reshuffled}
repetitions: 3
iterations: 10

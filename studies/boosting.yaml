# Do boosting searches overtune, and does reshuffling or repeated cross-validation help?
# It needs the extra `boosting`. Adding catboost to `space` makes it about six times as costly.
name: boosting
datasets:
  - 31     # credit-g
  - 37     # diabetes
  - 1063   # kc2
  - 1464   # blood-transfusion
  - 1068   # pc1
  - 23381  # dresses-sales
metric: roc_auc
space: [xgboost, lightgbm]
optimizers: [bo]
resampling:
  - {name: holdout, outer_folds: 3, refit: incumbents, label: holdout}
  - {name: holdout, reshuffle: true, outer_folds: 3, refit: incumbents, label: reshuffled}
  - {name: cv, folds: 3, repeats: 2, outer_folds: 3, refit: incumbents, label: repeated CV}
repetitions: 6
iterations: 40
predictions: none

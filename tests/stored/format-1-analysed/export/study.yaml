name: stored
experiments:
- name: plain
  datasets:
  - {builtin: iris}
  optimizers:
  - {name: random}
  metric: roc_auc
  repetitions: 1
  iterations: 50
  learners: [Ridge]
  predictions: scores
- name: more
  datasets:
  - {builtin: iris}
  optimizers:
  - {name: halving}
  - name: nsga2
    objectives: [features]
  repetitions: 1
  iterations: 13
  learners:
  - {path: svm.py, sha256: 7ae5e6ccc6ef270f7b9f9bee49dfbcf3019cfa1cf7056944b30e02c426ea0ea7,
    attribute: SVM}

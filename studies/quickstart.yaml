# A small study on data that ships with scikit-learn: no network, under a minute on two cores.
name: quickstart
datasets:
  - {builtin: breast_cancer}   # binary
  - {builtin: wine}            # three classes
  - {builtin: diabetes}        # regression
optimizers: [random, bo, bo-tho]
repetitions: 5
iterations: 60

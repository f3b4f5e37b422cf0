# The thesis's three experiments on 45 of its 64 datasets, with fewer repetitions.
name: thesis
optimizers: [random, bo, bo-tho]
repetitions: 10
iterations: 250
predictions: none

experiments:
  - name: classification
    datasets: [
      # binary
      3, 15, 31, 37, 38, 50, 151, 1049, 1050, 1053, 1063, 1068, 1462, 1464, 1489, 1494, 1510, 1590,
      4534, 23381, 40983, 40994,
      # multiclass
      6, 11, 18, 22, 32, 54, 469, 1497, 4538, 40499, 40668, 40982, 40984, 41027,
    ]

  # As published: mean absolute error, and thresholdout's noise not scaled to the target.
  - name: regression
    datasets: [287, 507, 531, 546, 550, 574, 42225, 42688, 42727]
    metric: mae
    optimizers: [random, bo, {name: bo-tho, scale: none}]

  - name: validation-size
    datasets: [151, 1590]
    repetitions: 5
    resampling:
      - {name: holdout, reserve: 11000, val_size: 100}
      - {name: holdout, reserve: 11000, val_size: 200}
      - {name: holdout, reserve: 11000, val_size: 500}
      - {name: holdout, reserve: 11000, val_size: 1000}
      - {name: holdout, reserve: 11000, val_size: 2000}
      - {name: holdout, reserve: 11000, val_size: 5000}
      - {name: holdout, reserve: 11000, val_size: 10000}

  - name: cross-validation
    datasets: [151, 1590]
    repetitions: 3
    resampling: [holdout, {name: cv, folds: 10}]

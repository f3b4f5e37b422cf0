# A slice of the full study, for checking our numbers against the publication's.
# `overtune app --demo` shows its results.
name: reproduce
optimizers: [random, bo, bo-tho]
repetitions: 20
iterations: 250
predictions: none

experiments:
  - name: classification
    datasets: [1590, 31, 1464, 54]   # adult, credit-g, blood-transfusion, vehicle

  # As published: mean absolute error, and thresholdout's noise not scaled to the target.
  - name: regression
    datasets: [531, 550]             # boston, quake
    metric: mae
    optimizers: [random, bo, {name: bo-tho, scale: none}]

  - name: noise-rate
    datasets: [1464]
    optimizers:
      - random
      - bo
      - {name: bo-tho, noise_rate: 0.00625}
      - {name: bo-tho, noise_rate: 0.05}
      - bo-tho
      - {name: bo-tho, noise_rate: 1}

  - name: validation-size
    datasets: [151]                  # electricity
    optimizers: [random, bo]
    repetitions: 6
    resampling:
      - {name: holdout, reserve: 11000, val_size: 100}
      - {name: holdout, reserve: 11000, val_size: 500}
      - {name: holdout, reserve: 11000, val_size: 5000}

  - name: cross-validation
    datasets: [1464]
    optimizers: [random, bo]
    repetitions: 6
    resampling: [holdout, {name: cv, folds: 10}]

# Every remedy that changes the search, against plain BO at an equal number of model fits.
# `overtune analyze` then adds those that are computed from the traces.
name: remedies
# Two small and two large datasets of each task: binary, multiclass and regression.
datasets: [31, 1464, 151, 1489, 54, 18, 41027, 1497, 531, 546, 507, 287]
optimizers: [bo]
repetitions: 3
iterations: 250
fits: 250

experiments:
  - name: feedback
    optimizers:
      - bo
      - random
      - bo-tho
      - {name: bo, thresholdout: gaussian}
      - {name: bo, thresholdout: adaptive}
      - {name: bo, risk: ../experience.json}

  - name: resampling
    resampling:
      - holdout
      - {name: holdout, repeats: 5}
      - {name: holdout, reshuffle: true}
      - {name: holdout, selection: set}
      - {name: cv, folds: 5}
      - {name: cv, folds: 5, repeats: 2}
      - {name: cv, folds: 5, reshuffle: true}
      - {name: cv, folds: 5, racing: aggressive}
      - {name: cv, folds: 5, racing: forgiving}

  # Its second phase alone takes up to 500 fits.
  - name: two-phase
    repetitions: 2
    iterations: 600
    fits: 600
    resampling: [holdout, {name: holdout, selection: two-phase}]

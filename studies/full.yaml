# The three experiments of S. Schröder, "Overfitting in Combined Algorithm Selection and
# Hyperparameter Optimization", MSc thesis, Leiden University, 2024. Datasets are OpenML ids.
name: full
optimizers: [random, bo, bo-tho]
repetitions: 100
iterations: 250

experiments:
  - name: holdout
    datasets: [
      # binary
      3, 15, 29, 31, 37, 38, 50, 151, 1049, 1050, 1053, 1063, 1067, 1068, 1461, 1462, 1464,
      1480, 1489, 1494, 1510, 1590, 4534, 6332, 23381, 23517, 40701, 40983, 40994,
      # multiclass
      6, 11, 18, 22, 23, 32, 54, 182, 188, 307, 469, 1497, 4538, 40499, 40668, 40975, 40982,
      40984, 41027,
      # regression
      201, 287, 507, 531, 541, 546, 550, 574, 41021, 41540, 42225, 42688, 42726, 42727, 42728,
      42729,
    ]

  # 11,000 rows are set aside, so that every size is scored on the same test rows.
  - name: validation-size
    datasets: [151, 1461, 1590, 23517]
    resampling:
      - {name: holdout, reserve: 11000, val_size: 100}
      - {name: holdout, reserve: 11000, val_size: 200}
      - {name: holdout, reserve: 11000, val_size: 500}
      - {name: holdout, reserve: 11000, val_size: 1000}
      - {name: holdout, reserve: 11000, val_size: 2000}
      - {name: holdout, reserve: 11000, val_size: 5000}
      - {name: holdout, reserve: 11000, val_size: 10000}

  - name: cross-validation
    datasets: [151, 1461, 1590, 23517]
    resampling: [{name: cv, folds: 10}]

# Every family of optimizers at one cost: 100 fits on all training rows. `grid` is absent, as the space is too large.
name: optimizers
# Two small and two large datasets of each task: binary, multiclass and regression.
datasets: [31, 1464, 151, 1489, 54, 18, 41027, 1497, 531, 546, 507, 287]
repetitions: 3
fits: 100
iterations: 1000
predictions: none
optimizers:
  - random
  - sobol
  - evolution
  - bo
  - {name: bo, acquisition: lcb}
  - {name: bo, batch: 25}
  - {name: bo, warm_start: ../experience.json}
  - smac
  - bo-gp
  - tpe
  - halving
  - hyperband
  - bohb
  - smac-hb
  - dehb
  # A practitioner's usual belief: a forest on all columns as they are.
  - {name: pibo, prior: &forest {learner: RandomForest, selector: none, reducer: none}}
  - {name: bopro, prior: *forest}
  - {name: parego, objectives: [features]}
  - {name: nsga2, objectives: [features]}

# The families of optimizers on the 34 tasks of LCBench, each with a budget of 50 trainings of 52 epochs.
# It needs the extra `yahpo`, and in this folder: git clone https://github.com/slds-lmu/yahpo_data
name: lcbench
datasets: [{yahpo: lcbench, path: yahpo_data}]
repetitions: 5
fits: 50
iterations: 1000
optimizers:
  - random
  - sobol
  - evolution
  - bo
  - tpe
  # The lowest rung trains for 2 epochs.
  - {name: halving, min_fidelity: &lowest 0.03}
  - {name: hyperband, min_fidelity: *lowest}
  - {name: bohb, min_fidelity: *lowest}
  - {name: smac-hb, min_fidelity: *lowest}
  - {name: dehb, min_fidelity: *lowest}
  # A practitioner's usual belief about training with momentum.
  - {name: pibo, prior: &usual {learning_rate: 0.01, momentum: 0.9, max_dropout: 0.2}}
  - {name: bopro, prior: *usual}

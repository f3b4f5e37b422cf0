name: reproduce
experiments:
- name: classification
  datasets:
  - {openml: 1590}
  - {openml: 31}
  - {openml: 1464}
  - {openml: 54}
  repetitions: 20
  predictions: none
- name: regression
  datasets:
  - {openml: 531}
  - {openml: 550}
  optimizers:
  - {name: random}
  - {name: bo}
  - {name: bo-tho, scale: none}
  metric: mae
  repetitions: 20
  predictions: none
- name: noise-rate
  datasets:
  - {openml: 1464}
  optimizers:
  - {name: random}
  - {name: bo}
  - {name: bo-tho, noise_rate: 0.00625}
  - {name: bo-tho, noise_rate: 0.05}
  - {name: bo-tho}
  - {name: bo-tho, noise_rate: 1.0}
  repetitions: 20
  predictions: none
- name: validation-size
  datasets:
  - {openml: 151}
  optimizers:
  - {name: random}
  - {name: bo}
  resampling:
  - {name: holdout, val_size: 100, reserve: 11000}
  - {name: holdout, val_size: 500, reserve: 11000}
  - {name: holdout, val_size: 5000, reserve: 11000}
  repetitions: 6
  predictions: none
- name: cross-validation
  datasets:
  - {openml: 1464}
  optimizers:
  - {name: random}
  - {name: bo}
  resampling:
  - {name: holdout}
  - {name: cv}
  repetitions: 6
  predictions: none

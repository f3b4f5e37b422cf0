name: old
datasets: [{builtin: diabetes}]
optimizers: [random]
learners: [MLP]
repetitions: 1
iterations: 2
seed: 9

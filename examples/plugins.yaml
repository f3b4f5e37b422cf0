# One experiment for each kind of plug-in.
name: plugins
datasets: [{builtin: wine}]
optimizers: [random, tpe]
repetitions: 3
iterations: 20

experiments:
  - name: optimizer
    optimizers: [random, {plugin: annealing.py:Annealing, options: {temperature: 0.05}}]
    learners: [Ridge, DecisionTree]
  - name: learner
    learners: [Ridge, svm.py:SVM]
  - name: space
    space: boosting.py:BOOSTING
    optimizers: [random, {name: grid, points: 3}]
  - name: problem
    datasets: [{problem: noisy_bowl.py:bowl, options: {noise: 0.03}}]
    optimizers: [random, tpe, hyperband]

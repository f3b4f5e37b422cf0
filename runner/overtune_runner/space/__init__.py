"""The search space, and the plain scikit-learn pipeline of each point in it."""

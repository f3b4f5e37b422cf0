"""Steps of MLP training in one pass over memory each. They round exactly as scikit-learn's do."""

import numpy as np
from sklearn.neural_network._stochastic_optimizers import AdamOptimizer

from overtune_runner.aliases import Array
from overtune_runner.fast.compiled import kernel

LAYER = "void(f8[:, ::1], f8[:, ::1])"


def product(left: Array, right: Array) -> Array:
    if left.shape[1] > 1:
        return np.asarray(left @ right)
    # With one output the backward pass is an outer product, which NumPy does not hand to BLAS.
    result = np.empty((len(left), right.shape[1]))
    _outer(left[:, 0], np.ascontiguousarray(right[0]), result)
    return result


@kernel("void(f8[:], f8[::1], f8[:, ::1])")
def _outer(left: Array, right: Array, result: Array) -> None:
    for row in range(len(left)):
        factor = left[row]
        for column in range(len(right)):
            result[row, column] = factor * right[column]


@kernel(LAYER)
def _relu(outputs: Array, deltas: Array) -> None:
    z, delta = outputs.ravel(), deltas.ravel()
    for cell in range(len(z)):
        current = delta[cell]
        delta[cell] = 0.0 if z[cell] == 0 else current


@kernel(LAYER)
def _tanh(outputs: Array, deltas: Array) -> None:
    z, delta = outputs.ravel(), deltas.ravel()
    for cell in range(len(z)):
        delta[cell] *= 1 - z[cell] * z[cell]


@kernel(LAYER)
def _logistic(outputs: Array, deltas: Array) -> None:
    z, delta = outputs.ravel(), deltas.ravel()
    for cell in range(len(z)):
        delta[cell] = delta[cell] * z[cell] * (1 - z[cell])


DERIVATIVES = {"relu": _relu, "tanh": _tanh, "logistic": _logistic}


class FusedAdam(AdamOptimizer):  # type: ignore[misc]
    t: int

    def update_params(self, params: list[Array], grads: list[Array]) -> None:
        self.t += 1
        rate = self.learning_rate_init * np.sqrt(1 - self.beta_2**self.t) / (1 - self.beta_1**self.t)
        self.learning_rate = rate
        for arrays in zip(params, grads, self.ms, self.vs, strict=True):
            weights, gradient, mean, square = (array.reshape(-1) for array in arrays)
            _adam_step(weights, gradient, mean, square, self.beta_1, self.beta_2, rate, self.epsilon)


@kernel("void(f8[::1], f8[::1], f8[::1], f8[::1], f8, f8, f8, f8)")
def _adam_step(
    weights: Array,
    gradient: Array,
    mean: Array,
    square: Array,
    beta_1: float,
    beta_2: float,
    rate: float,
    epsilon: float,
) -> None:
    for cell in range(len(weights)):
        slope = gradient[cell]
        mean[cell] = first = beta_1 * mean[cell] + (1 - beta_1) * slope
        square[cell] = second = beta_2 * square[cell] + (1 - beta_2) * (slope * slope)
        weights[cell] += -rate * first / (np.sqrt(second) + epsilon)

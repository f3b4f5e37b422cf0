"""Steps of MLP training in one pass over memory each. In float32 they round exactly as scikit-learn's do."""

import numpy as np
from sklearn.neural_network._stochastic_optimizers import AdamOptimizer, SGDOptimizer

from overtune_runner.core.compiled import kernel
from overtune_runner.core.types import Array

LAYER = "void(f4[:, ::1], f4[:, ::1])"
ONE = np.float32(1)


def product(left: Array, right: Array) -> Array:
    if left.shape[1] > 1 or right.dtype != np.float32:
        return np.asarray(left @ right)
    # With one output the backward pass is an outer product, which NumPy does not hand to BLAS.
    result = np.empty((len(left), right.shape[1]), np.float32)
    _outer(left[:, 0], np.ascontiguousarray(right[0]), result)
    return result


@kernel("void(f4[:], f4[::1], f4[:, ::1])")
def _outer(left: Array, right: Array, result: Array) -> None:
    for row in range(len(left)):
        factor = left[row]
        for column in range(len(right)):
            result[row, column] = factor * right[column]


def rectify(outputs: Array) -> None:
    # NumPy's maximum with a scalar is several times slower than with a row of zeros.
    np.maximum(outputs, np.zeros(outputs.shape[1], outputs.dtype), out=outputs)


@kernel(LAYER)
def _relu(outputs: Array, deltas: Array) -> None:
    z, delta = outputs.ravel(), deltas.ravel()
    for cell in range(len(z)):
        current = delta[cell]
        delta[cell] = np.float32(0) if z[cell] == 0 else current


@kernel(LAYER)
def _tanh(outputs: Array, deltas: Array) -> None:
    z, delta = outputs.ravel(), deltas.ravel()
    for cell in range(len(z)):
        delta[cell] *= ONE - z[cell] * z[cell]


@kernel(LAYER)
def _logistic(outputs: Array, deltas: Array) -> None:
    z, delta = outputs.ravel(), deltas.ravel()
    for cell in range(len(z)):
        delta[cell] = delta[cell] * z[cell] * (ONE - z[cell])


DERIVATIVES = {"relu": _relu, "tanh": _tanh, "logistic": _logistic}


class FusedAdam(AdamOptimizer):  # type: ignore[misc]
    t: int

    def update_params(self, params: list[Array], grads: list[Array]) -> None:
        self.t += 1
        rate = self.learning_rate_init * np.sqrt(1 - self.beta_2**self.t) / (1 - self.beta_1**self.t)
        self.learning_rate = rate
        decays = np.array([self.beta_1, 1 - self.beta_1, self.beta_2, 1 - self.beta_2], np.float32)
        for arrays in zip(params, grads, self.ms, self.vs, strict=True):
            weights, gradient, mean, square = (array.reshape(-1) for array in arrays)
            _adam_step(weights, gradient, mean, square, decays, rate, self.epsilon)


@kernel("void(f4[::1], f4[::1], f4[::1], f4[::1], f4[::1], f8, f4)")
def _adam_step(
    weights: Array, gradient: Array, mean: Array, square: Array, decays: Array, rate: float, epsilon: float
) -> None:
    keep_mean, add_mean, keep_square, add_square = decays
    for cell in range(len(weights)):
        slope = gradient[cell]
        mean[cell] = first = keep_mean * mean[cell] + add_mean * slope
        square[cell] = second = keep_square * square[cell] + add_square * (slope * slope)
        weights[cell] += -rate * first / (np.sqrt(second) + epsilon)


class FusedSgd(SGDOptimizer):  # type: ignore[misc]
    """An SGD optimizer with Nesterov's momentum, which every network in the space uses."""

    def update_params(self, params: list[Array], grads: list[Array]) -> None:
        for arrays in zip(params, grads, self.velocities, strict=True):
            weights, gradient, velocity = (array.reshape(-1) for array in arrays)
            _nesterov_step(weights, gradient, velocity, self.momentum, self.learning_rate)


@kernel("void(f4[::1], f4[::1], f4[::1], f4, f4)")
def _nesterov_step(weights: Array, gradient: Array, velocity: Array, momentum: float, rate: float) -> None:
    for cell in range(len(weights)):
        step = rate * gradient[cell]
        velocity[cell] = momentum * velocity[cell] - step
        weights[cell] += momentum * velocity[cell] - step

"""FastICA's three contrast functions, each giving g(x) and the mean of g'(x).

They equal scikit-learn's up to rounding, and avoid its general `x ** 3` and its loop over rows.
"""

import numpy as np

from overtune_runner.core.types import Array


def logcosh(x: Array) -> tuple[Array, Array]:
    g = np.tanh(x)
    return g, 1 - np.vecdot(g, g) / x.shape[-1]


def exp(x: Array) -> tuple[Array, Array]:
    bell = x * x
    bell *= -0.5
    np.exp(bell, out=bell)
    g = x * bell
    return g, (bell.sum(axis=-1) - np.vecdot(x, g)) / x.shape[-1]


def cube(x: Array) -> tuple[Array, Array]:
    g = x * x
    g *= x
    return g, np.vecdot(x, x) * (3 / x.shape[-1])


CONTRASTS = {"logcosh": logcosh, "exp": exp, "cube": cube}

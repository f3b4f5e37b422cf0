"""The random forest of SMAC 2.0.2, which scikit-learn's cannot stand in for.

Its trees split a choice into any two subsets, send unseen choices to a random side, and put a threshold at a random
place between two trials. That is where much of its uncertainty comes from.
"""

import numpy as np
from ConfigSpace import CategoricalHyperparameter, ConfigurationSpace

from overtune_runner.core.compiled import kernel
from overtune_runner.core.types import Array

TREES = 10
# SMAC's floor under a variance, and its guard against the logarithm of zero.
TINY = 1e-10
# Values that are nearer than this are not split apart.
RESOLUTION = 1e-6
LEAF = -1


class Forest:
    """A forest that predicts the log of the cost. Rows are configurations, with NaN for an inactive parameter."""

    def __init__(self, space: ConfigurationSpace, seed: int) -> None:
        self._random = np.random.RandomState(seed)
        sizes = np.array([p.size if isinstance(p, CategoricalHyperparameter) else 0 for p in space.values()], int)
        # Being inactive is one more choice, or a number below the range.
        self._inactive = np.where(sizes, sizes, -1.0)
        self._n_choices = np.where(sizes, sizes + 1, 0)

    def fit(self, X: Array, costs: Array) -> Array:
        """Fit the trees, and return the costs on the scale of the predictions."""
        targets, columns = log_scaled(costs), np.where(np.isnan(X), self._inactive, X).T.copy()
        order, shape = columns.argsort(axis=1, kind="stable"), (TREES, 2 * len(X))
        self._features, self._children = np.full(shape, LEAF), np.zeros(shape, int)
        self._numbers, self._goes_right = np.zeros(shape), np.zeros((*shape, self._n_choices.max() + 1), bool)
        for tree in zip(self._features, self._children, self._numbers, self._goes_right, strict=True):
            weights = np.bincount(self._random.randint(len(X), size=len(X)), minlength=len(X)).astype(float)
            drawn = order[weights[order] > 0].reshape(len(columns), -1)
            _grow(columns, self._n_choices, targets, weights, drawn, self._random.randint(2**31), *tree)
        leaves = self._features == LEAF
        self._numbers[leaves] = np.log(np.exp(self._numbers[leaves]) + TINY)
        return targets

    def predict(self, X: Array) -> tuple[Array, Array]:
        """Return the mean and the variance over the trees."""
        mean, variance = np.empty((2, len(X)))
        trees = self._features, self._children, self._numbers, self._goes_right
        _predict(np.ascontiguousarray(X), self._inactive, self._n_choices, *trees, mean, variance)
        return mean, variance.clip(TINY)


def log_scaled(costs: Array) -> Array:
    """Return the logarithms of the costs, scaled so that the worst cost is 1 and zero lies just below the best."""
    best, worst = costs.min(), costs.max()
    margin = np.percentile(costs, 5) - best + TINY
    return np.asarray(np.log((costs - best + margin) / (worst - best + margin)))


@kernel("UniTuple(f8, 2)(f8[::1], i8[::1], b1, f8[::1], f8[::1], f8[:, ::1])")
def _best_cut(
    column: Array, rows: Array, is_choice: bool, residuals: Array, weights: Array, groups: Array
) -> tuple[float, float]:
    """The greatest fall in squared error from cutting this column, and how many groups of equal values go left.

    `rows` are sorted by the column. Each group's value, weight and weighted sum are left in `groups`, in their order.
    """
    count, total = 0, 0.0
    for row in rows:
        if not count or column[row] > groups[0, count - 1] + RESOLUTION:
            groups[0, count], groups[1, count], groups[2, count] = column[row], 0.0, 0.0
            count += 1
        groups[1, count - 1] += weights[row]
        groups[2, count - 1] += weights[row] * residuals[row]
        total += weights[row]
    groups[0, count] = np.nan
    if is_choice:
        # The best subset of choices is a stretch of them in the order of their means.
        for last in range(1, count):
            for at in range(last, 0, -1):
                if groups[2, at] / groups[1, at] >= groups[2, at - 1] / groups[1, at - 1] - TINY:
                    break
                for field in range(3):
                    groups[field, at], groups[field, at - 1] = groups[field, at - 1], groups[field, at]
    best, cut, weight, deviation = -1.0, 0, 0.0, 0.0
    for group in range(count - 1):
        weight += groups[1, group]
        deviation += groups[2, group]
        gain = deviation * deviation * total / (weight * (total - weight))
        if gain > best + TINY * abs(best):
            best, cut = gain, group + 1
    return best, float(cut)


@kernel("void(f8[:, ::1], i8[::1], f8[::1], f8[::1], i8[:, ::1], i8, i8[::1], i8[::1], f8[::1], b1[:, ::1])")
def _grow(
    columns: Array,
    n_choices: Array,
    targets: Array,
    weights: Array,
    order: Array,
    seed: int,
    features: Array,
    children: Array,
    numbers: Array,
    goes_right: Array,
) -> None:
    """Grows one tree until its leaves are pure. `numbers` gets each node's threshold, or a leaf's mean.

    Each row of `order` lists the drawn trials sorted by that column. A node owns the same stretch of every row.
    """
    np.random.seed(seed)
    starts, ends = np.zeros(len(features), np.int64), np.full(len(features), order.shape[1])
    residuals, groups = np.empty(len(targets)), np.empty((3, len(targets) + 1))
    is_right, spare, tried = np.zeros(len(targets), np.bool_), np.empty(len(targets), np.int64), np.arange(len(columns))
    n_nodes = 1
    for node in range(len(features)):
        if node == n_nodes:
            break
        start, end = starts[node], ends[node]
        total, weight, spread = 0.0, 0.0, 0.0
        for row in order[0, start:end]:
            total, weight = total + weights[row] * targets[row], weight + weights[row]
        numbers[node] = total / weight
        for row in order[0, start:end]:
            residuals[row] = targets[row] - numbers[node]
            spread = max(spread, abs(residuals[row]))
        if spread <= 1e-8:
            continue
        best, feature = -1.0, LEAF
        for place in range(len(tried)):
            # Columns are tried in random order, since the first of equally good ones wins.
            other = place + int(np.random.random() * (len(tried) - place))
            tried[place], tried[other] = tried[other], tried[place]
            column, rows = columns[tried[place]], order[tried[place], start:end]
            if column[rows[0]] < column[rows[-1]]:
                gain, cut = _best_cut(column, rows, n_choices[tried[place]] > 0, residuals, weights, groups)
                if cut and gain > best + TINY * abs(best):
                    best, feature = gain, tried[place]
        if feature == LEAF:
            continue
        column, rows = columns[feature], order[feature, start:end]
        n_left = int(_best_cut(column, rows, n_choices[feature] > 0, residuals, weights, groups)[1])
        below, above = groups[0, n_left - 1] + RESOLUTION, groups[0, n_left]
        numbers[node] = below + np.random.random() * (above - below)
        for choice in range(n_choices[feature]):
            goes_right[node, choice] = np.random.random() < 0.5
        for group in range(groups.shape[1] if n_choices[feature] else 0):
            if np.isnan(groups[0, group]):
                break
            goes_right[node, int(groups[0, group])] = group >= n_left
        middle = start
        for row in rows:
            is_right[row] = goes_right[node, int(column[row])] if n_choices[feature] else column[row] > numbers[node]
            middle += not is_right[row]
        for sorted_rows in order:
            left, right = start, 0
            for at in range(start, end):
                sorted_rows[left] = spare[right] = row = sorted_rows[at]
                left, right = left + (not is_right[row]), right + is_right[row]
            for at in range(right):
                sorted_rows[middle + at] = spare[at]
        features[node], children[node] = feature, n_nodes
        starts[n_nodes], ends[n_nodes], starts[n_nodes + 1], ends[n_nodes + 1] = start, middle, middle, end
        n_nodes += 2


@kernel("void(f8[:, ::1], f8[::1], i8[::1], i8[:, ::1], i8[:, ::1], f8[:, ::1], b1[:, :, ::1], f8[::1], f8[::1])")
def _predict(
    X: Array,
    inactive: Array,
    n_choices: Array,
    features: Array,
    children: Array,
    numbers: Array,
    goes_right: Array,
    means: Array,
    variances: Array,
) -> None:
    # Unsigned indices spare Numba's check for negative ones.
    x, nodes = np.empty(X.shape[1]), np.zeros(TREES, np.uint64)
    for row in range(len(X)):
        for column in range(len(x)):
            x[column] = inactive[column] if np.isnan(X[row, column]) else X[row, column]
        nodes[:] = 0
        is_descending = True
        # All trees take each step together, so that the processor need not wait for one tree's next node.
        while is_descending:
            is_descending = False
            for tree in range(TREES):
                node = nodes[tree]
                if features[tree, node] != LEAF:
                    feature, is_descending = np.uint64(features[tree, node]), True
                    if n_choices[feature]:
                        nodes[tree] = children[tree, node] + goes_right[tree, node, np.uint64(x[feature])]
                    else:
                        nodes[tree] = children[tree, node] + (x[feature] > numbers[tree, node])
        total, squares = 0.0, 0.0
        for tree in range(TREES):
            total += numbers[tree, nodes[tree]]
        for tree in range(TREES):
            squares += (numbers[tree, nodes[tree]] - total / TREES) ** 2
        means[row], variances[row] = total / TREES, squares / TREES

"""Brute-force k-nearest neighbours.

Which of several equally near rows scikit-learn takes depends on its tree. The kernel marks each row
whose prediction could depend on that choice, and scikit-learn predicts those.
"""

import numpy as np

from overtune_runner.core.compiled import kernel
from overtune_runner.core.types import Array, Estimator

# Distances this many float32 steps apart count as tied.
TIE_STEPS = 8
# Distances below this share of the data's size are rounding noise.
NOISE = 1e-9
FLOAT32_INFINITY = 0x7F800000


class NearestNeighbors:
    def __init__(self, learner: Estimator) -> None:
        self._learner = learner
        self._classes = getattr(learner, "classes_", None)
        self._train = _padded(learner._fit_X.T, axis=0)
        self._targets = learner._y.astype(np.float64)
        self._noise = (NOISE * np.abs(self._train).mean()) ** learner.p
        self._settled: dict[bytes, float] = {}

    def __call__(self, X: Array) -> Array:
        learner, queries = self._learner, _padded(X, axis=1)
        predictions = np.empty(len(X))
        n_classes = 0 if self._classes is None else len(self._classes)
        _predict(
            self._train,
            self._targets,
            n_classes,
            learner.n_neighbors,
            learner.p,
            learner.weights == "distance",
            self._noise,
            queries,
            predictions,
        )
        if len(unsure := np.flatnonzero(np.isnan(predictions))):
            predictions[unsure] = self._ask_learner(X[unsure])
        return predictions if self._classes is None else self._classes[predictions.astype(np.intp)]

    def _ask_learner(self, X: Array) -> list[float]:
        keys = [row.tobytes() for row in X]
        if new := {key: row for row, key in enumerate(keys) if key not in self._settled}:
            answers = self._learner.predict(X[list(new.values())])
            answers = answers if self._classes is None else np.searchsorted(self._classes, answers)
            self._settled.update(zip(new, answers.tolist(), strict=True))
        return [self._settled[key] for key in keys]


def _padded(matrix: Array, axis: int) -> Array:
    """Pad the matrix with features of zeros, up to a multiple of four."""
    shape = list(matrix.shape)
    shape[axis] += -shape[axis] % 4
    padded = np.zeros(shape)
    padded[: matrix.shape[0], : matrix.shape[1]] = matrix
    return padded


@kernel("void(f8[:, ::1], f8[::1], i8, f8[::1])", fastmath={"contract", "reassoc"})
def _powered_distances(train: Array, query: Array, p: int, distances: Array) -> None:
    distances[:] = 0
    for f in range(0, len(query), 4):
        q0, q1, q2, q3 = query[f], query[f + 1], query[f + 2], query[f + 3]
        t0, t1, t2, t3 = train[f], train[f + 1], train[f + 2], train[f + 3]
        for row in range(len(distances)):
            a, b, c, d = abs(t0[row] - q0), abs(t1[row] - q1), abs(t2[row] - q2), abs(t3[row] - q3)
            if p == 1:
                distances[row] += a + b + c + d
            elif p == 2:
                distances[row] += a * a + b * b + c * c + d * d
            else:
                distances[row] += a * a * a + b * b * b + c * c * c + d * d * d


@kernel("i4(i4[::1], i8)")
def _cut_off(keys: Array, k: int) -> int:
    """Return a cut-off that the k smallest keys do not exceed, and that other keys exceed unless tied with them."""
    low, high = np.int32(FLOAT32_INFINITY), np.int32(0)
    for row in range(len(keys)):
        low, high = min(low, keys[row]), max(high, keys[row])
    while low < high:
        middle, count = np.int32(low + (high - low) // 2), np.int32(0)
        for row in range(len(keys)):
            count = np.int32(count + np.int32(keys[row] <= middle))
        if count == k:
            return middle  # type: ignore[return-value]
        if count < k:
            low = np.int32(middle + 1)
        else:
            high = middle
    return high  # type: ignore[return-value]


@kernel("f8(f8[::1], f8[::1], f8, f8, f8, b1)")
def _winner(votes: Array, tied: Array, n_tied: float, slots: float, tie_weight: float, exact: bool) -> float:
    """Return the class that wins however the tied rows fill the last `slots` places, or NaN if none does."""
    best, least = 0, -1.0
    for label in range(len(votes)):
        assured = votes[label] + tie_weight * max(0.0, slots - (n_tied - tied[label]))
        if assured > least:
            best, least = label, assured
    for label in range(len(votes)):
        most = votes[label] + tie_weight * min(slots, tied[label])
        # Whole votes tie exactly, and then the first class wins.
        if label != best and most >= least * (1 - 1e-6) and not (exact and most == least and label > best):
            return np.nan
    return best


@kernel("void(f8[:, ::1], f8[::1], i8, i8, i8, b1, f8, f8[:, ::1], f8[::1])")
def _predict(
    train: Array,
    targets: Array,
    n_classes: int,
    k: int,
    p: int,
    weighted: bool,
    noise: float,
    queries: Array,
    predictions: Array,
) -> None:
    distances, rounded = np.empty(len(targets)), np.empty(len(targets), dtype=np.float32)
    # Positive floats sort as their bits do.
    keys, near = rounded.view(np.int32), np.empty(len(targets) + 1, dtype=np.uint32)
    votes, tied = np.empty(n_classes), np.empty(n_classes)
    for query in range(len(queries)):
        _powered_distances(train, queries[query], p, distances)
        for row in range(len(targets)):
            rounded[row] = distances[row] if distances[row] > noise else 0.0
        cut_off, n_near = _cut_off(keys, k), np.uint64(0)
        for row in range(len(targets)):
            near[n_near] = row
            n_near += np.uint64(keys[row] <= cut_off + TIE_STEPS)
        last, nearest = 0, FLOAT32_INFINITY
        for row in near[:n_near]:
            last, nearest = max(last, keys[row] if keys[row] <= cut_off else 0), min(nearest, keys[row])
        # Under distance weights, rows at distance zero outweigh all others.
        only_zeros = weighted and nearest == 0
        votes[:], tied[:] = 0, 0
        total, total_weight, slots, n_tied, tie_weight, tie_total = 0.0, 0.0, k, 0, 0.0, 0.0
        lowest, highest, noisy = np.inf, -np.inf, False
        for row in near[:n_near]:
            if keys[row] > last + TIE_STEPS or (only_zeros and keys[row]):
                continue
            distance, target, weight = distances[row], targets[row], 1.0
            noisy |= only_zeros and distance > 0
            if weighted and not only_zeros:
                weight = 1 / (distance if p == 1 else np.sqrt(distance) if p == 2 else np.cbrt(distance))
            if only_zeros or keys[row] >= last - TIE_STEPS:
                n_tied, tie_weight, tie_total = n_tied + 1, weight, tie_total + target
                lowest, highest = min(lowest, target), max(highest, target)
                if n_classes:
                    tied[int(target)] += 1
            else:
                slots, total, total_weight = slots - 1, total + weight * target, total_weight + weight
                if n_classes:
                    votes[int(target)] += weight
        slots = min(slots, n_tied)
        if last >= FLOAT32_INFINITY or (lowest < highest and (noisy or (not n_classes and slots < n_tied))):
            predictions[query] = np.nan
        elif n_classes:
            predictions[query] = _winner(votes, tied, n_tied, slots, tie_weight, not weighted)
        else:
            share = tie_weight * slots
            predictions[query] = (total + share * tie_total / n_tied) / (total_weight + share)

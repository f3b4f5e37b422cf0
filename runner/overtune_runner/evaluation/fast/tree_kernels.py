"""Walks many trees over a block of rows without a branch to mispredict."""

import math
from collections.abc import Sequence

import numpy as np

from overtune_runner.core.compiled import kernel
from overtune_runner.core.types import Array, Estimator

ROWS = 256
# Testing one split on all rows with vector instructions costs about this share of a step per row.
SPLITS_PER_LEVEL = 5
# After these shares of the trees, a vote drops the rows that are decided.
VOTING_STAGES, ROUNDING = (0.56, 0.66, 0.8, 1), 1e-6
# Each tree's root and depth, and each node's feature, threshold and children.
Trees = tuple[Array, Array, Array, Array, Array]
TREES = "Tuple((i8[::1], i8[::1], u4[::1], f4[::1], u4[:, ::1]))"


class PackedTrees:
    """The nodes of many trees in flat arrays. A leaf is its own child, and a child follows its parent."""

    def __init__(self, members: Sequence[Estimator], features: Sequence[Array] | None = None) -> None:
        trees = [member.tree_ for member in members]
        self.sizes = np.array([tree.node_count for tree in trees], dtype=np.int64)
        roots = np.concatenate([[0], np.cumsum(self.sizes)])
        self.values = np.concatenate([tree.value for tree in trees])[:, 0]
        tested = [tree.feature for tree in trees]
        if features is not None:
            tested = [own[np.maximum(local, 0)] for own, local in zip(features, tested, strict=True)]
        children = np.column_stack(
            [np.concatenate([getattr(tree, side) for tree in trees]) for side in ("children_left", "children_right")]
        )
        children = np.where(
            children < 0, np.arange(roots[-1])[:, None], children + np.repeat(roots[:-1], self.sizes)[:, None]
        )
        # Inputs are float32, so rounding a threshold down leaves every comparison as it was.
        exact = np.concatenate([tree.threshold for tree in trees])
        rounded = exact.astype(np.float32)
        self._arrays = (
            roots,
            np.array([tree.max_depth for tree in trees], dtype=np.int64),
            np.maximum(np.concatenate(tested), 0).astype(np.uint32),
            np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
            children.astype(np.uint32),
        )

    def sums(self, X: Array, values: Array, start: Array) -> Array:
        """Return, for each row, `start` plus the `values` of the leaves that it reaches."""
        totals = np.tile(start, (len(X), 1))
        _add_leaves(_columns(X), self._arrays, values, totals)
        return totals

    def votes(self, X: Array) -> Array:
        """Return each row's class of highest mean probability, skipping the trees that could not change it."""
        roots, depths, features, thresholds, children = self._arrays
        columns, n_trees = _columns(X), len(self.sizes)
        totals, undecided, start = np.zeros((len(X), self.values.shape[1])), np.arange(len(X)), 0
        for end in sorted({math.ceil(share * n_trees) for share in VOTING_STAGES}):
            own, trees = totals[undecided], (roots[start:], depths[start:end], features, thresholds, children)
            _add_leaves(columns.take(undecided, axis=1), trees, self.values, own)
            totals[undecided], start = own, end
            undecided = undecided[_leads(own) <= n_trees - end + ROUNDING]
        return np.asarray((totals / n_trees).argmax(axis=1))

    def median_ranks(self, X: Array, ranks: Array, weights: Array) -> Array:
        """Return, for each row, the weighted median of the `ranks` of the leaves that it reaches."""
        medians = np.empty(len(X), dtype=np.int32)
        _median_ranks(_columns(X), self._arrays, ranks, weights, medians)
        return medians


def _columns(X: Array) -> Array:
    columns = np.ascontiguousarray(X.T, dtype=np.float32)
    if np.isinf(columns).any():
        raise ValueError("Input X contains a value too large for float32.")
    return columns


@kernel("f8[::1](f8[:, ::1])")
def _leads(totals: Array) -> Array:
    """Return how far each row's highest total is above its second highest."""
    leads = np.empty(len(totals))
    for row in range(len(totals)):
        first, second = 0.0, 0.0
        for total in totals[row]:
            first, second = max(first, total), max(second, min(first, total))
        leads[row] = first - second
    return leads


@kernel("void(f4[:, ::1], i8, f4[:, ::1])")
def _load_block(columns: Array, first: int, block: Array) -> None:
    for feature in range(len(columns)):
        source = columns[feature, first : first + ROWS]
        for row in range(len(source)):
            block[feature, row] = source[row]


@kernel(f"void(f4[:, ::1], i8, {TREES}, u4[::1])", inline="always")
def _find_leaves(block: Array, tree: int, trees: Trees, nodes: Array) -> None:
    roots, depths, features, thresholds, children = trees
    root, end = roots[tree], roots[tree + 1]
    for row in range(ROWS):
        nodes[row] = root
    if (end - root) // 2 <= SPLITS_PER_LEVEL * depths[tree]:
        for node in range(root, end):
            here, left, right = np.uint32(node), children[node, 0], children[node, 1]
            if left != here:
                feature, threshold = features[node], thresholds[node]
                for row in range(ROWS):
                    child = right if block[feature, row] > threshold else left
                    current = nodes[row]
                    nodes[row] = child if current == here else current
    else:
        for _ in range(depths[tree]):
            for row in range(ROWS):
                current = nodes[row]
                nodes[row] = children[current, np.uint32(block[features[current], row] > thresholds[current])]


@kernel(f"void(f4[:, ::1], {TREES}, f8[:, ::1], f8[:, ::1])")
def _add_leaves(columns: Array, trees: Trees, values: Array, totals: Array) -> None:
    block, nodes = np.zeros((len(columns), ROWS), dtype=np.float32), np.empty(ROWS, dtype=np.uint32)
    width = values.shape[1]
    flat_values = values.ravel()
    for first in range(0, len(totals), ROWS):
        _load_block(columns, first, block)
        out = totals[first : first + ROWS]
        flat_out = out.ravel()
        for tree in range(len(trees[1])):
            _find_leaves(block, tree, trees, nodes)
            if width == 1:
                for row in range(len(out)):
                    flat_out[row] += flat_values[nodes[row]]
            elif width == 2:
                for row in range(len(out)):
                    out[row, 0] += values[nodes[row], 0]
                    out[row, 1] += values[nodes[row], 1]
            else:
                for row in range(len(out)):
                    leaf = nodes[row]
                    for output in range(width):
                        out[row, output] += values[leaf, output]


@kernel(f"void(f4[:, ::1], {TREES}, i4[::1], f8[:], i4[::1])")
def _median_ranks(columns: Array, trees: Trees, ranks: Array, weights: Array, medians: Array) -> None:
    block, nodes = np.zeros((len(columns), ROWS), dtype=np.float32), np.empty(ROWS, dtype=np.uint32)
    reached = np.empty((len(trees[1]), ROWS), dtype=np.int32)
    found, below = np.empty(ROWS, dtype=np.int32), np.empty(ROWS)
    half, bits = weights.sum() / 2, int(np.log2(ranks.max() + 1)) + 1
    for first in range(0, len(medians), ROWS):
        _load_block(columns, first, block)
        for tree in range(len(trees[1])):
            _find_leaves(block, tree, trees, nodes)
            for row in range(ROWS):
                reached[tree, row] = ranks[nodes[row]]
        # This finds, bit by bit, the highest rank with less than half of the weight below it.
        found[:] = 0
        for bit in range(bits - 1, -1, -1):
            found += 1 << bit
            below[:] = 0
            for tree in range(len(trees[1])):
                weight = weights[tree]
                for row in range(ROWS):
                    below[row] += weight if reached[tree, row] < found[row] else 0.0
            for row in range(ROWS):
                found[row] -= (below[row] >= half) << bit
        for row in range(min(ROWS, len(medians) - first)):
            medians[first + row] = found[row]

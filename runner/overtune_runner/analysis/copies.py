"""Tells rows that were entered twice from rows that are equal by chance, as in a table of a few categories."""

import numpy as np
import polars as pl

from overtune_runner.core.types import Array

# Equal rows are copies if a table of this size would hold such a row fewer than this many times by chance.
CHANCE_REPEATS = 0.02
MIN_COPIED_SHARE = 0.01
# The chance of a row is modelled on this many columns, each given the best of a few before it.
MODELLED_COLUMNS, PARENTS = 40, 6


def copy_groups(rows: pl.DataFrame) -> Array | None:
    """Return a number for each row, which only copies share. It is None if the table has next to no copies."""
    _, first, equal, sizes = np.unique(rows.hash_rows().to_numpy(), True, True, True)
    if len(rows) - len(first) < MIN_COPIED_SHARE * len(rows):
        return None
    expected = len(rows) * _chances(rows[first], sizes > 1, CHANCE_REPEATS / len(rows))
    is_copied = (sizes > 1) & (expected < CHANCE_REPEATS)
    # The more rows are sure to be copies, the likelier it is that another equal row is one too.
    for _ in range(3):
        is_copied = (sizes > 1) & (expected < max(CHANCE_REPEATS, is_copied.mean()))
    if (sizes[is_copied] - 1).sum() < MIN_COPIED_SHARE * len(rows):
        return None
    return np.where(is_copied[equal], first[equal], np.arange(len(rows)))


def _chances(distinct: pl.DataFrame, wanted: Array, enough: float) -> Array:
    """Return each distinct row's probability, judged by the other rows. It stops once the `wanted` are below `enough`.

    Each column depends on one other, so that a column that merely restates another does not make a row look rare.
    """
    varied = sorted(distinct, key=lambda column: -column.n_unique())[:MODELLED_COLUMNS]
    chances, earlier = np.ones(len(distinct)), list[tuple[Array, Array]]()
    for column in varied:
        codes = column.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()
        alone = ((alike := _others_alike(codes)) + 1 / len(codes)) / len(codes)
        given = (
            (_others_alike(parent * (codes.max() + 1) + codes) + alone) / (others + 1)
            for parent, others in earlier[-PARENTS:]
        )
        chances *= max([alone, *given], key=lambda probabilities: np.log(probabilities).sum())
        if chances[wanted].max() < enough:
            break
        earlier.append((codes, alike))
    return chances


def _others_alike(codes: Array) -> Array:
    _, places, counts = np.unique(codes, return_inverse=True, return_counts=True)
    return np.asarray(counts[places] - 1)

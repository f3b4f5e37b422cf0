"""Finds the ways in which a table's rows may depend on each other. `dependence.py` tests whether they matter."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from overtune.tune.schema import Schema
from overtune_runner.analysis.copies import copy_groups
from overtune_runner.core.types import Array
from overtune_runner.data.selection import ID_NAME

ENTITY_NAME = re.compile(
    r"(?i)(customer|client|user|patient|subject|participant|person|student|employee|speaker|writer|author|account"
    r"|household|session|device|machine|batch|animal)([\W_]*(name|code|number|no|nr|#))?"
)
TIME_NAME = re.compile(r"(?i)(.*[\W_])?(date|datetime|timestamp)|.*_at")
# These also name a duration or a place in a cycle, so they count only if the file is sorted by them.
PERIOD_NAME = re.compile(r"(?i)t|time|year|month|week|day|period")
# These dates describe a row's subject, and not when the row came about.
ORIGIN_NAME = re.compile(r"(?i)birth|born|dob|built")
MIN_TIMES, MIN_NAMED_ENTITIES, MIN_ENTITIES = 8, 8, 20
# Groups matter if this share of the rows has company, and cannot be split if one holds the second share.
MIN_LINKED_SHARE, MAX_GROUP_SHARE = 0.05, 0.3
MAX_ENTITY_COLUMNS, SCREENED_COLUMNS, SCREENED_ROWS = 2, 20, 1000
# A near copy is this many times closer than the next neighbour.
NEIGHBOURS, GAP = 20, 2.5
# A column belongs to a fingerprint if it is the same in this share of nearest neighbours, beyond chance.
MIN_FIXED = 0.6
DIMENSIONS, MAX_INDICATORS = 50, 24


def near_copy_groups(X: Array, schema: Schema) -> Array | None:
    """Return a number for each row, which rows share if they are far closer to each other than to any other row."""
    points = _as_points(X, schema)
    _, first, equal = np.unique(pl.DataFrame(points).hash_rows().to_numpy(), True, True)
    if len(points := points[first]) <= 2 * NEIGHBOURS:
        return None
    index = NearestNeighbors(n_neighbors=NEIGHBOURS + 1, algorithm="brute").fit(points)
    # The order of the hashes is as good as random.
    distances = index.kneighbors(points[:SCREENED_ROWS])[0][:, 1:].clip(1e-9)
    # In few dimensions, such gaps are common among independent rows too.
    dimensions = np.log(2) / max(np.median(np.log(distances[:, -1] / distances[:, NEIGHBOURS // 2 - 1])), 1e-9)
    if _before_gap(distances)[:, 0].mean() < 2 * GAP**-dimensions + MIN_LINKED_SHARE:
        return None
    distances, neighbours = (values[:, 1:] for values in index.kneighbors(points))
    rows, places = np.nonzero(_before_gap(distances.clip(1e-9)))
    links = sparse.coo_array((np.ones(len(rows)), (rows, neighbours[rows, places])), (len(points),) * 2).tocsr()
    groups = connected_components(links.minimum(links.T), directed=False)[1]
    # Rows that are exactly equal stay apart here, since they may repeat by chance.
    has_company = (np.bincount(groups)[groups] > 1)[equal]
    groups = np.where(has_company, groups[equal], len(points) + np.arange(len(X)))
    return groups if _can_split(groups) else None


def fingerprint_groups(X: Array, schema: Schema) -> Array | None:
    """Return a number for each row, which rows share if they agree on more columns than chance allows.

    An entity without an id shows like this: some of its columns stay the same while the others vary.
    """
    points = _as_points(X, schema)
    index = NearestNeighbors(n_neighbors=2, algorithm="brute").fit(points)
    rows = np.arange(len(X))[:: len(X) // SCREENED_ROWS + 1]
    pairs = index.kneighbors(points[rows], return_distance=False)
    is_fixed = _equal_beyond_chance(X[pairs[:, 0]], X[pairs[:, 1]]) > MIN_FIXED
    if not 1 < is_fixed.sum() < X.shape[1]:
        return None
    groups = copy_groups(pl.DataFrame(X[:, is_fixed], orient="row"))
    return groups if groups is not None and _can_split(groups) else None


def _before_gap(distances: Array) -> Array:
    """Return which of each row's neighbours lie before the last wide gap in their distances."""
    is_gap = distances[:, 1:] > GAP * distances[:, :-1]
    return np.asarray(np.logical_or.accumulate(is_gap[:, ::-1], axis=1)[:, ::-1])


def _as_points(X: Array, schema: Schema) -> Array:
    """Return the rows as points: numbers standardized, and categories as indicators."""
    numbers, n_numeric = X[:, : len(schema.numeric)], len(schema.numeric)
    parts = [np.nan_to_num((numbers - np.nanmean(numbers, axis=0)) / np.nanstd(numbers, axis=0).clip(1e-12))]
    for codes, levels in zip(X[:, n_numeric:].T, schema.levels.values(), strict=True):
        parts.append(codes[:, None] % MAX_INDICATORS == np.arange(min(len(levels), MAX_INDICATORS)))
    if (points := np.hstack(parts, dtype=np.float32)).shape[1] <= DIMENSIONS:
        return points
    # A random projection keeps the ratios of distances. Rounding keeps equal rows equal.
    return (points @ np.random.default_rng(0).normal(size=(points.shape[1], DIMENSIONS))).round(6).astype(np.float32)


def entity_columns(X: Array, schema: Schema, left_out: pl.DataFrame) -> Iterator[tuple[str, Array]]:
    """Yield the likeliest columns that name something which recurs, each with a number for each row's entity."""
    features = [pl.Series(name, values, nan_to_null=True) for name, values in zip(schema.names, X.T, strict=True)]
    features = [column.replace(-1, None) if column.name in schema.levels else column for column in features]
    texts = (column.cast(pl.String).replace("", None) for column in left_out if not column.dtype.is_nested())
    found: list[tuple[tuple[bool, bool, float], str, Array]] = []
    columns = [column for column in (*texts, *features) if column.name not in schema.temporal]
    for column in sorted(columns, key=lambda column: -column.n_unique()):
        is_named = is_entity_name(column.name) and (column.dtype == pl.String or (column == column.round()).all())
        fewest = MIN_NAMED_ENTITIES if is_named else max(MIN_ENTITIES, len(X) ** 0.5)
        if not fewest <= column.n_unique() < len(X) or (len(found) >= SCREENED_COLUMNS and not is_named):
            continue
        codes = column.rank("dense").cast(pl.Int64).fill_null(-1).to_numpy()
        if _can_split(groups := np.where(codes < 0, len(X) + 1 + np.arange(len(X)), codes)):
            fixed = _fixed_within(
                groups, np.delete(X, [schema.names.index(column.name)] if column.name in schema.names else [], 1)
            )
            # A quantity stands for an entity only if it also settles another column, as an income may settle an age.
            is_likely = is_named or column.name not in schema.numeric or fixed.max(initial=0) > 0.9
            found.append(((is_likely, is_named, fixed.sum()), column.name, groups))
    found.sort(key=lambda entry: entry[0], reverse=True)
    yield from ((name, groups) for (is_likely, *_), name, groups in found[:MAX_ENTITY_COLUMNS] if is_likely)


def is_entity_name(name: str) -> bool:
    return bool(ID_NAME.search(name) or ENTITY_NAME.fullmatch(name))


def _fixed_within(groups: Array, others: Array) -> Array:
    """Return for each column how much more often than by chance it is equal within a group, from 0 to 1."""
    order = groups.argsort(kind="stable")
    pairs = np.flatnonzero(np.diff(groups[order]) == 0)
    pairs = pairs[:: len(pairs) // SCREENED_ROWS + 1]
    return _equal_beyond_chance(others[order[pairs]], others[order[pairs + 1]])


def _equal_beyond_chance(first: Array, second: Array) -> Array:
    first, second = np.nan_to_num(first, nan=np.inf), np.nan_to_num(second, nan=np.inf)
    within, by_chance = (first == second).mean(axis=0), (first == np.roll(second, len(first) // 2, axis=0)).mean(axis=0)
    return np.asarray(np.where(by_chance < 0.7, (within - by_chance) / (1 - by_chance).clip(0.3), 0).clip(0))


def _can_split(groups: Array) -> bool:
    sizes = np.unique(groups, return_counts=True)[1]
    return bool(
        sizes[sizes > 1].sum() >= MIN_LINKED_SHARE * len(groups) and sizes.max() <= MAX_GROUP_SHARE * len(groups)
    )


def time_order(X: Array, y: Array, is_regression: bool, schema: Schema) -> tuple[str | None, Array] | None:
    """Return the likeliest column of times with its values, or the file's own order without a name."""
    found = []
    for name, values in zip(schema.numeric, X.T, strict=False):
        is_time = name in schema.temporal or TIME_NAME.fullmatch(name) or PERIOD_NAME.fullmatch(name)
        if not is_time or ORIGIN_NAME.search(name) or np.isnan(values).mean() > 0.1:
            continue
        is_sorted = _is_sorted(values[~np.isnan(values)])
        if is_sorted or name in schema.temporal or TIME_NAME.fullmatch(name):
            times = np.nan_to_num(values, nan=np.nanmin(values))
            if (n_times := len(np.unique(times))) >= MIN_TIMES:
                found.append(((is_sorted, n_times), name, times))
    if found:
        return max(found, key=lambda entry: entry[0])[1:]
    return (
        (None, np.arange(len(y), dtype=float)) if _is_a_series(X[:, : len(schema.numeric)], y, is_regression) else None
    )


def _is_sorted(values: Array) -> bool:
    """Return whether nearly every change goes one way, which a count that starts again each week does not."""
    steps = np.diff(values)
    goes_one_way = max((steps > 0).sum(), (steps < 0).sum()) >= 0.95 * np.count_nonzero(steps)
    return bool(goes_one_way and abs(steps.sum()) >= 0.5 * np.abs(steps).sum())


def _is_a_series(numbers: Array, y: Array, is_regression: bool) -> bool:
    """Return whether measurements change gradually from row to row, as they do not in a file that is merely sorted."""
    is_sorted_by_target = _is_sorted(y) if is_regression else np.count_nonzero(np.diff(y)) < 3 * len(np.unique(y))
    if is_sorted_by_target:
        return False
    gradual, far = 0, max(len(y) // 50, 10)
    for values in (*numbers.T[:DIMENSIONS], *[y] * is_regression):
        # Columns of few values also change gradually in a table that lists all their combinations.
        if len(y) > 2 * far and len(np.unique(values[~np.isnan(values)])) >= MIN_ENTITIES and not _is_sorted(values):
            near, distant = (np.nanmean(np.abs(values[lag:] - values[:-lag])) for lag in (1, far))
            gradual += int(near < 0.6 * distant) * (2 if values is y else 1)
    return gradual >= 2

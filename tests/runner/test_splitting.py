"""Stratified, grouped and time-ordered splits."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.splitting import Structure
from overtune_runner.data.table import Table, make_table
from overtune_runner.resampling import RESAMPLINGS
from overtune_runner.resampling.holdout import Holdout
from overtune_runner.resampling.splitter import make_split
from support import messy_frame

SPECS = st.builds(
    lambda name, **options: RESAMPLINGS[name](name=name, **options),
    name=st.sampled_from(["holdout", "cv"]),
    repeats=st.integers(1, 2),
    reshuffle=st.booleans(),
    selection=st.sampled_from([None, "set", "two-phase"]),
)


def parts_of(split, iteration):
    """Each fold as disjoint lists of the dataset's rows, the test rows last."""
    for fold in split.splitter.folds(iteration):
        yield [split.pool[rows] for rows in (fold.train, fold.search_val, fold.val) if rows is not None] + [split.test]


@given(SPECS, st.integers(300, 4000), st.integers(0, 999))
def test_every_part_keeps_the_class_shares(spec, n, seed):
    y = np.random.default_rng(seed).choice(3, n, p=[0.05, 0.25, 0.7])
    for parts in parts_of(make_split(n, spec, seed, Structure(strata=y)), iteration=3):
        assert len(np.unique(np.concatenate(parts))) == sum(map(len, parts))
        for rows in parts:
            assert np.abs(np.bincount(y[rows], minlength=3) - np.bincount(y) / n * len(rows)).max() < 4


@given(SPECS, st.integers(600, 4000), st.integers(0, 999), st.booleans())
def test_no_group_is_in_two_parts(spec, n, seed, stratify):
    groups, y = np.random.default_rng(seed).integers([[n // 8], [2]], size=(2, n))
    split = make_split(n, spec, seed, Structure(y if stratify else None, groups))
    rescoring = [[split.pool[fold.train], split.pool[fold.val]] for fold in split.splitter.rescoring_folds()]
    for parts in [*parts_of(split, iteration=2), *rescoring]:
        members = [set(groups[rows]) for rows in parts]
        assert all(members) and len(set.union(*members)) == sum(map(len, members))


@given(st.sampled_from(["holdout", "cv"]), st.sampled_from([None, "set"]), st.integers(300, 4000), st.integers(0, 99))
def test_each_part_is_later_than_the_one_before(name, selection, n, seed):
    times = np.random.default_rng(seed).integers(100, size=n).astype(float)
    split = make_split(n, RESAMPLINGS[name](name=name, selection=selection), seed, Structure(times=times))
    assert len(split.splitter.folds()) == (10 if name == "cv" else 1)
    for parts in parts_of(split, iteration=1):
        assert all(times[parts[k]].max() < times[parts[k + 1]].min() for k in range(len(parts) - 1))


def test_reshuffling_draws_new_folds_from_the_same_pool_and_repeats_stay_fixed():
    def validated(iteration, **options):
        folds = make_split(500, Holdout(name="holdout", **options), 1).splitter.folds(iteration)
        assert all(sorted([*fold.train, *fold.val]) == list(range(300)) for fold in folds)
        return [frozenset(fold.val) for fold in folds]

    assert len({validated(iteration, reshuffle=True)[0] for iteration in range(1, 9)}) == 8
    assert validated(1, repeats=4) == validated(7, repeats=4) and len(set(validated(1, repeats=4))) == 4


@pytest.mark.parametrize(
    ("spec", "structure", "message"),
    [
        ({"name": "cv"}, Structure(groups=np.arange(200) % 5), "too few groups: 3"),
        ({"name": "holdout", "reshuffle": True}, Structure(times=np.arange(200)), "order in time"),
    ],
)
def test_a_split_that_cannot_keep_its_promise_is_refused(spec, structure, message):
    with pytest.raises(OvertuneError, match=message):
        make_split(200, RESAMPLINGS[spec["name"]](**spec), 0, structure).splitter.folds()


def test_a_group_column_is_stored_but_is_no_feature():
    frame = messy_frame("binary").with_columns(patient=pl.int_range(300) // 3)
    table = Table.from_parquet(make_table(frame, "data", "y", None, [], group="patient").to_parquet(), "data")
    split = table.split(Holdout(name="holdout"), 0)
    assert "patient" not in table.info.numeric + table.info.categorical
    assert set(split.pool // 3).isdisjoint(split.test // 3)

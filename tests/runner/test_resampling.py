import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overtune_runner.core.errors import OvertuneError
from overtune_runner.resampling.base import Sizes
from overtune_runner.resampling.cross_validation import CrossValidation
from overtune_runner.resampling.holdout import Holdout
from overtune_runner.resampling.splitter import make_split
from overtune_runner.study.published import published_datasets
from support import ROOT

HOLDOUT = Holdout(name="holdout")


def test_validation_sizes_are_the_published_ones():
    published = pl.read_csv(ROOT / "runner/overtune_runner/study/published/holdout.csv")
    ours = [HOLDOUT.sizes(int(published_datasets()[i]["rows"])).val for i in published["openml_id"]]
    assert ours == published["n_val"].to_list()


def test_the_test_set_is_capped():
    assert HOLDOUT.sizes(10_000_000) == Sizes(1000, 500, 100_000)


@given(st.integers(20, 5000), st.integers(0, 2**31))
def test_cross_validation_pools_the_holdout_rows(n_rows, seed):
    holdout, cv = make_split(n_rows, HOLDOUT, seed), make_split(n_rows, CrossValidation(name="cv"), seed)
    assert sorted([*holdout.pool, *holdout.test]) == list(range(n_rows))
    assert np.array_equal(holdout.pool, cv.pool) and np.array_equal(holdout.test, cv.test)
    assert sorted(np.concatenate([fold.val for fold in cv.splitter.folds()])) == list(range(len(cv.pool)))
    for fold in [*cv.splitter.folds(), *holdout.splitter.folds()]:
        assert sorted([*fold.train, *fold.val]) == list(range(len(cv.pool)))


def test_validation_sizes_share_their_training_and_test_rows():
    small, large = (
        make_split(45_000, Holdout(name="holdout", reserve=11_000, val_size=size), 3) for size in (100, 10_000)
    )
    assert np.array_equal(small.test, large.test) and len(small.test) == 34_000
    assert np.array_equal(small.pool, large.pool[:1100])
    assert not set(large.pool) & set(large.test)


def test_a_split_that_leaves_no_test_rows_is_refused():
    with pytest.raises(OvertuneError, match="leaves none to test on"):
        Holdout(name="holdout", val_size=400).sizes(500)

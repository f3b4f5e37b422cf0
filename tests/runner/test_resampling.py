import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from overtune_runner.errors import OvertuneError
from overtune_runner.published import published_datasets
from overtune_runner.resampling import Sizes, make_split, split_sizes
from overtune_runner.study.spec import ResamplingSpec
from support import ROOT

HOLDOUT = ResamplingSpec(name="holdout")


def test_validation_sizes_are_the_published_ones():
    published = pl.read_csv(ROOT / "runner/overtune_runner/published/holdout.csv")
    ours = [split_sizes(int(published_datasets()[i]["rows"]), HOLDOUT).val for i in published["openml_id"]]
    assert ours == published["n_val"].to_list()


def test_the_test_set_is_capped():
    assert split_sizes(10_000_000, HOLDOUT) == Sizes(1000, 500, 100_000)


@given(st.integers(20, 5000), st.integers(0, 2**31))
def test_cross_validation_pools_the_holdout_rows(n_rows, seed):
    holdout, cv = make_split(n_rows, HOLDOUT, seed), make_split(n_rows, ResamplingSpec(name="cv"), seed)
    assert sorted([*holdout.pool, *holdout.test]) == list(range(n_rows))
    assert np.array_equal(holdout.pool, cv.pool) and np.array_equal(holdout.test, cv.test)
    assert sorted(np.concatenate([fold.val for fold in cv.folds])) == list(range(len(cv.pool)))
    for fold in [*cv.folds, *holdout.folds]:
        assert sorted([*fold.train, *fold.val]) == list(range(len(cv.pool)))


def test_validation_sizes_share_their_training_and_test_rows():
    small, large = (
        make_split(45_000, ResamplingSpec(name="holdout", reserve=11_000, val_size=size), 3) for size in (100, 10_000)
    )
    assert np.array_equal(small.test, large.test) and len(small.test) == 34_000
    assert np.array_equal(small.pool, large.pool[:1100])
    assert not set(large.pool) & set(large.test)


def test_a_split_that_leaves_no_test_rows_is_refused():
    with pytest.raises(OvertuneError, match="leaves none to test on"):
        split_sizes(500, ResamplingSpec(name="holdout", val_size=400))

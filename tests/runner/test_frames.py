"""A frame in Python is typed as its file would be."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from overtune import TunedClassifier, TunedRegressor
from overtune.tune import tuner
from support import ROOT

CASES = ROOT / "tests/cases"


def fitted(kind, rows, **options):
    return kind(iterations=2, **options).fit(rows.drop(columns="y"), rows["y"])


def test_numbers_and_dates_that_are_held_as_text_are_read():
    rows = pd.read_csv(CASES / "blank-numbers.csv")
    rows["day"] = pd.date_range("2024-01-01", periods=len(rows)).strftime("%d.%m.%Y")
    model = fitted(TunedClassifier, rows)
    assert (model.model_.schema.numeric, model.model_.schema.temporal) == (["spend", "a", "day"], ["day"])
    assert model.report_.estimated_loss < 0.05
    # By themselves, these first days of January could be months.
    assert list(model.predict(rows.drop(columns="y")[:5])) == list(rows["y"][:5])


def test_a_declared_category_stays_one_and_a_bad_cell_is_named():
    rows = pd.read_csv(CASES / "empty-column.csv").drop(columns="note")
    rows["code"] = pd.Categorical(np.arange(len(rows)) % 3)
    assert list(fitted(TunedRegressor, rows).model_.schema.levels) == ["code"]
    rows["a"] = ["oops", *rows["a"][1:]]
    with pytest.raises(ValueError, match="column 'a' holds numbers, but row 1 has 'oops'"):
        fitted(TunedRegressor, rows)


def test_an_empty_column_is_dropped_with_a_warning():
    with pytest.warns(UserWarning, match="were dropped: note"):
        model = fitted(TunedRegressor, pd.read_csv(CASES / "empty-column.csv"))
    assert np.isfinite(model.predict(pd.read_csv(CASES / "empty-column-new.csv"))).sum() == 3


def test_a_shuffled_count_is_kept_and_an_identifier_is_dropped_with_a_warning():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"days": random.permutation(200), "customer_id": random.permutation(200)})
    rows["y"] = 2 * rows["days"] + random.normal(size=200)
    with pytest.warns(UserWarning, match=r"were dropped: customer_id\.") as caught:
        model = fitted(TunedRegressor, rows)
    assert model.score(rows.drop(columns="y"), rows["y"]) > 0.99 and caught[0].filename == __file__


def test_classes_that_differ_only_in_case_are_named():
    with pytest.warns(UserWarning, match="differ only in letter case or spaces") as caught:
        model = fitted(TunedClassifier, pd.DataFrame({"x": np.arange(60) / 7, "y": ["Yes", "yes", "no", "no "] * 15}))
    assert (len(model.classes_), len(caught)) == (4, 2)


def test_a_category_is_found_under_another_spelling_and_a_new_one_is_named():
    rows = pd.DataFrame({"flag": [True, False] * 30, "town": ["Köln"] * 30 + ["Bonn"] * 30})
    model = TunedRegressor(iterations=1).fit(rows, 9 * rows["flag"] + (rows["town"] == "Bonn"))
    respelt = pd.DataFrame({"flag": rows["flag"].astype(int), "town": rows["town"].str.upper()})
    assert list(model.predict(respelt)) == list(model.predict(rows))
    with pytest.warns(UserWarning, match="town has a category that the model never saw in 60 of 60 rows"):
        model.predict(rows.assign(town="Ulm"))


def test_overlapping_fits_leave_no_state_behind_and_silence_no_other_thread(monkeypatch):
    rows = pd.read_csv(CASES / "empty-column.csv").drop(columns="note")
    inside, may_end, assess = threading.Semaphore(0), [threading.Event(), threading.Event()], tuner.assess
    turns = iter(may_end)

    def waiting_assess(*arguments):
        turn = next(turns)
        warnings.warn("from a learner", stacklevel=1)
        inside.release()
        turn.wait(60)
        return assess(*arguments)

    monkeypatch.setattr(tuner, "assess", waiting_assess)
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        threadpool_limits(2),
        ThreadPoolExecutor(2) as pool,
    ):
        before, fits = (list(warnings.filters), threadpool_info()), []
        for _ in may_end:
            fits.append(pool.submit(fitted, TunedRegressor, rows))
            assert inside.acquire(timeout=60)
        warnings.warn("the user's own", stacklevel=1)
        # The first to start is the first to end, which is the order that a plain save and restore gets wrong.
        for turn, fit in zip(may_end, fits, strict=True):
            turn.set()
            fit.result()
        assert (warnings.filters, threadpool_info()) == before
    assert [str(warning.message) for warning in caught] == ["the user's own"]

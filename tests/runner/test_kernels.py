"""Each hand-written step against the library code that it stands in for."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import clone, ensemble, neighbors, neural_network, preprocessing

from overtune_runner.core.cache import Cache
from overtune_runner.evaluation.fast import yeo_johnson
from overtune_runner.evaluation.fast.lookup import Lookup
from overtune_runner.evaluation.fast.predictors import predictor_for
from overtune_runner.evaluation.fast.scaling import fit_scaling
from overtune_runner.evaluation.fast.shortcuts import STAND_INS, shortcuts
from overtune_runner.space.estimators import InterpolatedQuantiles

seeds = st.integers(0, 10_000)


def data(seed, rows, columns, grid):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) * random.choice([0.5, 1, 30], columns)
    return np.asfortranarray(np.round(X) if grid else X), random.normal(size=rows) + np.sign(X[:, 0])


@settings(max_examples=150)
@given(
    seeds,
    st.integers(1, 20),
    st.booleans(),
    st.integers(1, 60),
    st.integers(1, 3),
    st.sampled_from(["uniform", "distance"]),
    st.sampled_from(["auto", "kd_tree", "ball_tree"]),
    st.booleans(),
)
def test_neighbours_break_ties_as_scikit_learn_does(seed, columns, grid, k, p, weights, algorithm, classify):
    X, y = data(seed, 260, columns, grid)
    kind = neighbors.KNeighborsClassifier if classify else neighbors.KNeighborsRegressor
    model = kind(k, weights=weights, p=p, algorithm=algorithm).fit(X[:60], (np.round(y) * 2 if classify else y)[:60])
    np.testing.assert_allclose(predictor_for(model)(X), model.predict(X), atol=1e-4)


ENSEMBLES = [
    ensemble.RandomForestClassifier(8),
    ensemble.RandomForestRegressor(8, criterion="absolute_error", min_samples_leaf=9),
    ensemble.ExtraTreesClassifier(8, max_leaf_nodes=20, bootstrap=True),
    ensemble.BaggingClassifier(n_estimators=8, max_samples=0.03, max_features=0.5),
    ensemble.BaggingRegressor(n_estimators=8, max_features=0.7),
    ensemble.AdaBoostClassifier(n_estimators=15),
    ensemble.AdaBoostRegressor(n_estimators=15),
    ensemble.GradientBoostingClassifier(n_estimators=5, subsample=0.5, max_depth=9),
    ensemble.GradientBoostingClassifier(n_estimators=9, max_depth=1, learning_rate=1),
    *(ensemble.GradientBoostingRegressor(n_estimators=5, subsample=0.6, loss=loss)
      for loss in ("huber", "quantile", "absolute_error")),
]  # fmt: skip


@pytest.mark.parametrize("template", ENSEMBLES, ids=lambda template: type(template).__name__)
@settings(max_examples=4)
@given(seed=seeds, grid=st.booleans(), n_classes=st.sampled_from([2, 4]))
def test_ensembles_fit_and_predict_to_the_last_bit(template, seed, grid, n_classes):
    X, y = data(seed, 700, 5, grid)
    if "Classifier" in type(template).__name__:
        y = np.digitize(y, [0, -1, -2][: n_classes - 1])
    plain = clone(template).set_params(random_state=seed).fit(X[:200], y[:200])
    with shortcuts():
        fast = clone(plain).fit(X[:200], y[:200])
    for ours, theirs in zip(np.ravel(fast.estimators_), np.ravel(plain.estimators_), strict=True):
        assert ours.get_params() | {"random_state": 0} == theirs.get_params() | {"random_state": 0}
        for part in ("feature", "threshold", "value"):
            np.testing.assert_array_equal(getattr(ours.tree_, part), getattr(theirs.tree_, part))
    np.testing.assert_array_equal(predictor_for(fast)(X), plain.predict(X))


def test_boosting_under_the_exponential_loss_fits_to_the_last_bit():
    X, y = data(0, 700, 5, grid=False)
    plain = ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=9, subsample=0.9, random_state=0)
    with shortcuts():
        fast = clone(plain).fit(X, y > 0)
    np.testing.assert_array_equal(fast.decision_function(X), plain.fit(X, y > 0).decision_function(X))


@pytest.mark.parametrize("solver", ["lbfgs", "adam", "sgd"])
@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
def test_networks_fit_to_the_last_bit(solver, activation):
    X, y = data(0, 450, 5, grid=False)
    X, y = X.astype(np.float32), y.astype(np.float32)
    plain = neural_network.MLPRegressor(
        hidden_layer_sizes=(17,), activation=activation, solver=solver, max_iter=10, random_state=0
    ).fit(X / 30, y)
    with shortcuts():
        fast = clone(plain).fit(X / 30, y)
    assert pickle.dumps(fast.coefs_) == pickle.dumps(plain.coefs_)
    np.testing.assert_allclose(predictor_for(fast)(X), plain.predict(X), atol=1e-5 * np.abs(plain.predict(X)).max())


def test_shortcuts_leave_scikit_learn_as_it_was():
    before = [vars(owner)[name] for owner, name, _ in STAND_INS]
    with pytest.raises(ZeroDivisionError), shortcuts():
        raise ZeroDivisionError
    assert [vars(owner)[name] for owner, name, _ in STAND_INS] == before


@given(seeds, st.booleans(), st.integers(10, 1000), st.floats(0, 50))
@settings(max_examples=12)
def test_scalers_agree_to_the_last_bit(seed, grid, n_quantiles, q):
    X, _ = data(seed, 300, 4, grid)
    X[:, 1], X[:, 2] = np.abs(X[:, 1]), 0.1

    def lookup(matrix):
        codes = np.tile(np.arange(len(matrix), dtype=np.uint32), (4, 1))
        return Lookup.of(codes, np.arange(4), list(matrix.T))

    train = np.asfortranarray(X[:101])
    for scaler in (
        preprocessing.StandardScaler(),
        preprocessing.MinMaxScaler(),
        preprocessing.MaxAbsScaler(),
        preprocessing.PowerTransformer(),
        preprocessing.RobustScaler(quantile_range=(q, 100 - q)),
        InterpolatedQuantiles(n_quantiles=n_quantiles),
        InterpolatedQuantiles(n_quantiles=n_quantiles, output_distribution="normal"),
    ):
        ours = fit_scaling(clone(scaler), lookup(train), train, Cache())(lookup(X))
        np.testing.assert_array_equal(ours.reshape(4, -1).T, scaler.fit(train).transform(X))


@given(seeds, st.sampled_from([-50, -2, 0, 2000]))
@settings(max_examples=16)
def test_the_best_power_is_scipys(seed, shift):
    x = np.random.default_rng(seed).gamma(2, size=80) + shift
    assert yeo_johnson.best_power(x) == stats.yeojohnson_normmax(x)

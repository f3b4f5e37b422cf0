import numpy as np
import pytest
from sklearn.decomposition import PCA, FastICA
from sklearn.tree import DecisionTreeRegressor

from benchmarks.spaces import build_space
from overtune_runner.space.component import Context
from overtune_runner.space.contrasts import CONTRASTS
from overtune_runner.space.estimators import CappedComponents, InterpolatedQuantiles, NonNegativeTarget
from overtune_runner.space.learners import LEARNERS

X = np.random.default_rng(0).laplace(size=(300, 4)) @ np.random.default_rng(1).normal(size=(4, 4))


@pytest.mark.parametrize(("task", "n_learners"), [("binary", 17), ("multiclass", 15), ("regression", 15)])
def test_learners_and_forbidden_pairs(task, n_learners):
    space = build_space(task)
    space.seed(0)
    drawn = [dict(configuration) for configuration in space.sample_configuration(4000)]

    def seen(key, given, value):
        return {config[key] for config in drawn if config.get(given) == value}

    scalers = {config["scaler"] for config in drawn}
    assert len({config["learner"] for config in drawn}) == n_learners and len(scalers) == 8
    assert scalers - seen("scaler", "learner", "MLP") == {"none", "Normalizer"}
    assert scalers - seen("scaler", "reducer", "FastICA") == {"none"}
    assert ("exponential" in seen("GradientBoosting:loss", "learner", "GradientBoosting")) == (task == "binary")
    assert (seen("MLP:activation", "MLP:solver", "sgd") == {"logistic"}) == (task == "regression")
    assert {config["MLP:solver"] for config in drawn if "MLP:learning_rate_init" in config} == {"sgd", "adam"}


@pytest.mark.parametrize("name", CONTRASTS)
@pytest.mark.parametrize("algorithm", ["parallel", "deflation"])
def test_contrasts_give_scikit_learns_components(name, algorithm):
    ours, theirs = (FastICA(3, algorithm=algorithm, fun=f, random_state=0).fit(X) for f in (CONTRASTS[name], name))
    np.testing.assert_allclose(ours.components_, theirs.components_, atol=1e-8)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_passive_aggressive_makes_the_published_update(task):
    """The update is PA-I of Crammer et al., "Online Passive-Aggressive Algorithms", JMLR 7, 2006."""
    y, weights = np.where(X[:, 0] > X[:, 1] ** 2, 1, -1), np.zeros(X.shape[1])
    for row, target in zip(X, y, strict=True):
        miss = target - row @ weights
        loss, sign = (1 - target * row @ weights, target) if task == "binary" else (abs(miss) - 0.1, np.sign(miss))
        weights += min(0.3, max(loss, 0) / (row @ row)) * sign * row
    ours = LEARNERS["PassiveAggressive"].build(Context(task, 300, 4), C=0.3, max_iter=1, tol=None)
    np.testing.assert_allclose(ours.set_params(shuffle=False, fit_intercept=False).fit(X, y).coef_.ravel(), weights)


def test_quantiles_are_interpolated_between_rows_and_no_more_than_the_rows():
    rows = np.array([[0.0], [4.0], [8.0], [20.0]])
    assert InterpolatedQuantiles(n_quantiles=5).fit(rows).quantiles_.ravel() == pytest.approx([0, 4, 8, 20])
    assert InterpolatedQuantiles(n_quantiles=5).fit(rows.repeat(2, 0)[1:7]).quantiles_.ravel() == pytest.approx(
        [0, 4, 6, 8, 20]
    )
    assert InterpolatedQuantiles(n_quantiles=4).fit([[0], [3], [6], [9], [21]]).quantiles_.ravel() == pytest.approx(
        [0, 4, 8, 21]
    )


@pytest.mark.parametrize(("features", "kept"), [(4, 3), (2, 1), (1, 1)])
def test_components_are_capped(features, kept):
    assert CappedComponents(PCA(50)).fit_transform(X[:, :features]).shape[1] == kept


def test_a_negative_target_is_shifted_there_and_back():
    model = NonNegativeTarget(DecisionTreeRegressor(criterion="poisson")).fit(X, X[:, 0])
    assert X[:, 0].min() < 0
    assert np.median(np.abs(model.predict(X) - X[:, 0])) < 1e-9

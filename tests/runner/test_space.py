import numpy as np
import pytest
from sklearn.decomposition import PCA, FastICA
from sklearn.linear_model import PassiveAggressiveClassifier, PassiveAggressiveRegressor
from sklearn.tree import DecisionTreeRegressor

from benchmarks.spaces import build_space
from overtune_runner.space.component import Context
from overtune_runner.space.contrasts import CONTRASTS
from overtune_runner.space.estimators import CappedComponents, NonNegativeTarget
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


@pytest.mark.filterwarnings("ignore:Class PassiveAggressive.* is deprecated:FutureWarning")
@pytest.mark.parametrize(
    ("task", "original"), [("binary", PassiveAggressiveClassifier), ("regression", PassiveAggressiveRegressor)]
)
def test_passive_aggressive_equals_the_class_that_it_replaces(task, original):
    parameters, y = {"C": 0.3, "max_iter": 20, "tol": 1e-3}, (X[:, 0] > X[:, 1] ** 2).astype(int)
    ours = LEARNERS["PassiveAggressive"].build(Context(task, 300, 4), **parameters)
    np.testing.assert_allclose(ours.fit(X, y).coef_, original(**parameters, random_state=4).fit(X, y).coef_)


@pytest.mark.parametrize(("features", "kept"), [(4, 3), (2, 1), (1, 1)])
def test_components_are_capped(features, kept):
    assert CappedComponents(PCA(50)).fit_transform(X[:, :features]).shape[1] == kept


def test_a_negative_target_is_shifted_there_and_back():
    model = NonNegativeTarget(DecisionTreeRegressor(criterion="poisson")).fit(X, X[:, 0])
    assert X[:, 0].min() < 0
    assert np.median(np.abs(model.predict(X) - X[:, 0])) < 1e-9

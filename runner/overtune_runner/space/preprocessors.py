"""The preprocessing steps and their choices."""

from collections.abc import Callable
from functools import partial

from sklearn import feature_selection as selection
from sklearn import preprocessing
from sklearn.decomposition import PCA, FastICA
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer

from overtune_runner.core.types import Estimator
from overtune_runner.space.component import Component, Context, Range, from_class
from overtune_runner.space.contrasts import CONTRASTS
from overtune_runner.space.estimators import CappedComponents, InterpolatedQuantiles

NONE = Component(lambda context: "passthrough")
SCORES = ("f_test", "mutual_information")
N_COMPONENTS = Range(5, 50)
MAX_IMPUTATION_ROUNDS = 100


def _by_score(selector: Estimator) -> Callable[..., Estimator]:
    def build(context: Context, score: str, **parameters: int) -> Estimator:
        if score == "f_test":
            return selector(selection.f_regression if context.regression else selection.f_classif, **parameters)
        information = selection.mutual_info_regression if context.regression else selection.mutual_info_classif
        return selector(partial(information, random_state=context.seed), **parameters)

    return build


IMPUTERS = {
    "SimpleImputer": Component(from_class(SimpleImputer), {"strategy": ("mean", "median", "constant")}),
    "IterativeImputer": Component(
        from_class(IterativeImputer, skip_complete=True),
        {
            "max_iter": Range(10, MAX_IMPUTATION_ROUNDS),
            "imputation_order": ("ascending", "descending", "roman", "arabic"),
        },
    ),
    "KNNImputer": Component(from_class(KNNImputer), {"n_neighbors": Range(1, 10), "weights": ("uniform", "distance")}),
}

CATEGORICAL_IMPUTERS = {
    strategy: Component(from_class(SimpleImputer, strategy=strategy)) for strategy in ("constant", "most_frequent")
}

ENCODERS = {
    "OrdinalEncoder": Component(
        from_class(preprocessing.OrdinalEncoder, handle_unknown="use_encoded_value", unknown_value=-1)
    ),
    "OneHotEncoder": Component(from_class(preprocessing.OneHotEncoder, handle_unknown="ignore", sparse_output=False)),
}

SELECTORS = {
    "none": NONE,
    "VarianceThreshold": Component(from_class(selection.VarianceThreshold), {"threshold": Range(0.0, 0.05)}),
    "SelectKBest": Component(_by_score(selection.SelectKBest), {"k": Range(3, 50), "score": SCORES}),
    "SelectPercentile": Component(
        _by_score(selection.SelectPercentile), {"percentile": Range(10, 100), "score": SCORES}
    ),
}

SCALERS = {
    "none": NONE,
    "StandardScaler": Component(from_class(preprocessing.StandardScaler)),
    "MinMaxScaler": Component(from_class(preprocessing.MinMaxScaler)),
    "MaxAbsScaler": Component(from_class(preprocessing.MaxAbsScaler)),
    "Normalizer": Component(from_class(preprocessing.Normalizer)),
    "PowerTransformer": Component(from_class(preprocessing.PowerTransformer)),
    "RobustScaler": Component(
        lambda context, q: preprocessing.RobustScaler(quantile_range=(q, 100 - q)), {"q": Range(0.0, 50.0)}
    ),
    "QuantileTransformer": Component(
        from_class(InterpolatedQuantiles),
        {"n_quantiles": Range(10, 1000), "output_distribution": ("uniform", "normal")},
    ),
}

REDUCERS = {
    "none": NONE,
    "PCA": Component(
        lambda context, **parameters: CappedComponents(PCA(**parameters, random_state=context.seed)),
        {"n_components": N_COMPONENTS, "whiten": (False, True)},
    ),
    "FastICA": Component(
        lambda context, fun, **parameters: CappedComponents(
            FastICA(fun=CONTRASTS[fun], **parameters, random_state=context.seed)
        ),
        {
            "n_components": N_COMPONENTS,
            "algorithm": ("parallel", "deflation"),
            "max_iter": Range(50, 100),
            "fun": tuple(CONTRASTS),
        },
    ),
}

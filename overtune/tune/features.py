"""Turns rows of numbers and category codes into what a learner takes."""

from dataclasses import dataclass

from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, StandardScaler, TargetEncoder

from overtune_runner.core.types import Estimator
from overtune_runner.space.component import Context

# A column with more levels keeps indicators for its commonest, and is also encoded by the target's mean.
MAX_INDICATORS = 24
MAX_CLASSES_TO_ENCODE = 10


@dataclass(frozen=True)
class Layout:
    """The columns of the feature matrix, in which the numeric ones come before the categorical ones."""

    n_numeric: int
    n_levels: list[int]
    n_classes: int


def build_features(kind: str, layout: Layout, context: Context) -> Estimator:
    numeric = list(range(layout.n_numeric))
    levels = dict(enumerate(layout.n_levels, layout.n_numeric))
    few_classes = layout.n_classes <= MAX_CLASSES_TO_ENCODE
    many_levels = [column for column, count in levels.items() if count > MAX_INDICATORS and few_classes]
    fill = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    by_target = TargetEncoder(
        target_type="continuous" if context.regression else "auto", cv=KFold(5, shuffle=True, random_state=context.seed)
    )
    indicators = OneHotEncoder(max_categories=MAX_INDICATORS, handle_unknown="infrequent_if_exist", sparse_output=False)
    scalers = {
        "standard": StandardScaler,
        "quantile": lambda: QuantileTransformer(
            n_quantiles=min(100, context.n_train), output_distribution="uniform", random_state=context.seed
        ),
    }
    numbers = fill
    if kind in scalers:
        numbers = make_pipeline(fill, scalers[kind](), *([StandardScaler()] if kind == "quantile" else []))
        by_target = make_pipeline(by_target, StandardScaler())
    return ColumnTransformer(
        [
            ("numbers", numbers, numeric),
            ("categories", "passthrough" if kind == "ordinal" else indicators, list(levels)),
            ("means", by_target, many_levels),
        ]
    )

"""The pipeline's first step on one fold, applied to categories instead of rows."""

from collections.abc import Hashable

import numpy as np
from sklearn.preprocessing import OrdinalEncoder

from overtune_runner.core.cache import Cache
from overtune_runner.core.dataset import Sample, filled_columns
from overtune_runner.core.types import Array
from overtune_runner.evaluation.fast.imputation import Imputation
from overtune_runner.evaluation.fast.lookup import CodedRows, Lookup
from overtune_runner.space.pipeline import Blueprint


class Encoding:
    def __init__(self, sample: Sample, pool_levels: list[Array], train: CodedRows, cache: Cache) -> None:
        self._sample, self._pool_levels, self._train, self._cache = sample, pool_levels, train, cache
        self._numeric, self._categorical = filled_columns(train.rows)
        self._imputation = Imputation(train, self._numeric, cache)
        self._has_missing_categories = bool((train.rows.codes[:, self._categorical] < 0).any())

    def key(self, blueprint: Blueprint) -> Hashable:
        """Return a cache key that is equal for trials whose encoded training rows are equal."""
        return (
            id(self),
            self._imputation.alters_training_rows and self._imputation.key(blueprint),
            self._has_missing_categories and blueprint.config["categorical_imputer"],
            len(self._categorical) and blueprint.config["encoder"],
        )

    def lookup(self, blueprint: Blueprint, part: CodedRows, selected: Array | None = None) -> Lookup:
        key = ("categories", id(self), blueprint.config["categorical_imputer"], blueprint.config["encoder"])
        sources, columns = self._cache.get(key, lambda: self._encode_categories(blueprint))
        columns = self._imputation.columns(blueprint, part) + columns
        if not columns:
            raise ValueError("No column has a value in the training rows.")
        if selected is not None:
            sources, columns = sources[selected], [columns[column] for column in selected]
        return Lookup.of(part.codes, sources, columns)

    def _encode_categories(self, blueprint: Blueprint) -> tuple[Array, list[Array]]:
        """Return the source column of every encoded column, and the values of those that come from categories."""
        sources, columns = list(self._numeric), []
        key = ("ordinals", id(self), blueprint.config["categorical_imputer"])
        by_column = self._cache.get(key, lambda: self._ordinals(blueprint)) if len(self._categorical) else []
        for column, ordinals in zip(self._categorical, by_column, strict=True):
            if blueprint.config["encoder"] == "OneHotEncoder":
                encoded = list((ordinals == np.arange(ordinals.max() + 1)[:, None]).astype(np.float64))
            else:
                encoded = [ordinals]
            columns += encoded
            sources += [len(self._sample.info.numeric) + column] * len(encoded)
        return np.array(sources, dtype=np.int64), columns

    def _ordinals(self, blueprint: Blueprint) -> list[Array]:
        """Return, for each column, the ordinal of each level in the pool, and -1 for any other level."""
        levels = np.full((max(map(len, self._pool_levels)), len(self._pool_levels)), -1)
        for column, present in enumerate(self._pool_levels):
            levels[: len(present), column] = present
        train, every_level = (
            self._sample.texts(codes)[:, self._categorical] for codes in (self._train.rows.codes, levels)
        )
        imputer = blueprint.build("categorical_imputer")
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        ordinals = encoder.fit(imputer.fit_transform(train)).transform(imputer.transform(every_level))
        return [
            np.append(ordinals[: len(self._pool_levels[column]), position], -1.0)
            for position, column in enumerate(self._categorical)
        ]

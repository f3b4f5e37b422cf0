"""Numeric imputation, done once per distinct imputer and only for the rows that need it."""

from collections.abc import Hashable
from copy import copy

import numpy as np

from overtune_runner.core.cache import Cache
from overtune_runner.core.types import Array, Estimator
from overtune_runner.evaluation.fast.lookup import CodedRows
from overtune_runner.space.pipeline import Blueprint
from overtune_runner.space.preprocessors import MAX_IMPUTATION_ROUNDS


class Imputation:
    def __init__(self, train: CodedRows, columns: Array, cache: Cache) -> None:
        self._columns, self._cache = columns, cache
        self._numbers = np.asfortranarray(train.rows.numbers[:, columns])
        self.alters_training_rows = bool(np.isnan(self._numbers).any())
        self._train = train

    def key(self, blueprint: Blueprint) -> Hashable:
        """Return a cache key that is equal for imputers that give equal results."""
        parameters = blueprint.parameters("imputer")
        if "max_iter" in parameters:
            parameters["max_iter"] = min(parameters["max_iter"], self._all_rounds(blueprint).n_iter_)
        return (id(self), blueprint.config["imputer"], *parameters.items())

    def columns(self, blueprint: Blueprint, part: CodedRows) -> list[Array]:
        """Return each kept column's distinct values, followed by one imputed value for each missing cell."""
        if not len(part.incomplete) or not len(self._columns):
            return [part.distinct[column] for column in self._columns]
        fills = self._cache.get(("fills", part.serial, self.key(blueprint)), lambda: self._fills(blueprint, part))
        return [
            np.concatenate([part.distinct[column], fill]) if len(fill) else part.distinct[column]
            for column, fill in zip(self._columns, fills, strict=True)
        ]

    def _fills(self, blueprint: Blueprint, part: CodedRows) -> list[Array]:
        # The training rows go in whole, as in the plain pipeline: a product's rounding depends on its shape.
        rows = np.arange(len(part.rows)) if part is self._train else part.incomplete
        numbers = np.asfortranarray(part.rows.numbers[np.ix_(rows, self._columns)])
        filled = self._fitted(blueprint).transform(numbers)
        return [after[np.isnan(before)] for before, after in zip(numbers.T, filled.T, strict=True)]

    def _fitted(self, blueprint: Blueprint) -> Estimator:
        rounds = blueprint.parameters("imputer").get("max_iter")
        if rounds is None:
            return blueprint.build("imputer").fit(self._numbers)
        imputer = copy(self._all_rounds(blueprint))
        if rounds < imputer.n_iter_:
            steps = len(imputer.imputation_sequence_) // imputer.n_iter_ * rounds
            imputer.imputation_sequence_, imputer.n_iter_ = imputer.imputation_sequence_[:steps], rounds
        return imputer

    def _all_rounds(self, blueprint: Blueprint) -> Estimator:
        """Return the iterative imputer fitted with the most rounds. One with fewer rounds is a prefix of it."""
        imputer = blueprint.build("imputer")
        imputer.max_iter = MAX_IMPUTATION_ROUNDS
        return self._cache.get(("rounds", id(self), imputer.imputation_order), lambda: imputer.fit(self._numbers))

"""Numeric imputation, done once per distinct imputer and only for the rows that need it."""

from collections.abc import Hashable

import numpy as np

from overtune_runner.aliases import Array, Estimator
from overtune_runner.fast.cache import Cache
from overtune_runner.fast.lookup import CodedRows
from overtune_runner.space.pipeline import Blueprint


class Imputation:
    def __init__(self, train: CodedRows, columns: Array, cache: Cache) -> None:
        self._train, self._columns, self._cache = train, columns, cache
        self._numbers = np.asfortranarray(train.rows.numbers[:, columns])
        self.alters_training_rows = bool(np.isnan(self._numbers).any())
        # For each order, the round at which iterative imputation was seen to converge.
        self._converged: dict[str, int] = {}

    def key(self, blueprint: Blueprint) -> Hashable:
        """Equal for imputers that give equal results."""
        parameters = blueprint.parameters("imputer")
        if rounds := self._converged.get(parameters.get("imputation_order", "")):
            parameters["max_iter"] = min(parameters["max_iter"], rounds)
        return (blueprint.config["imputer"], *parameters.items())

    def columns(self, blueprint: Blueprint, part: CodedRows) -> list[Array]:
        """Each kept column's values: the distinct ones, then one for each missing cell."""
        if not len(part.incomplete) or not len(self._columns):
            return [part.distinct[column] for column in self._columns]
        key = ("imputed", id(self), id(part), self.key(blueprint))
        fills = self._cache.get(key, lambda: self._fills(blueprint, part))
        return [
            np.concatenate([part.distinct[column], fill]) if len(fill) else part.distinct[column]
            for column, fill in zip(self._columns, fills, strict=True)
        ]

    def _fills(self, blueprint: Blueprint, part: CodedRows) -> list[Array]:
        imputer, filled = self._cache.get(("imputer", id(self), self.key(blueprint)), lambda: self._fit(blueprint))
        numbers = self._numbers
        if part is not self._train:
            numbers = np.asfortranarray(part.rows.numbers[np.ix_(part.incomplete, self._columns)])
            filled = imputer.transform(numbers)
        return [after[np.isnan(before)] for before, after in zip(numbers.T, filled.T, strict=True)]

    def _fit(self, blueprint: Blueprint) -> tuple[Estimator, Array]:
        imputer = blueprint.build("imputer")
        filled = imputer.fit_transform(self._numbers)
        if getattr(imputer, "n_iter_", np.inf) < getattr(imputer, "max_iter", 0):
            self._converged[imputer.imputation_order] = max(1, imputer.n_iter_)
        return imputer, filled

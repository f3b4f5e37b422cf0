"""The scikit-learn estimators that wrap `tune`."""

import numbers
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from overtune.tune.frames import blend_for, columns_of
from overtune.tune.problem import prepare_problem
from overtune.tune.settings import Settings
from overtune.tune.tuner import tune_model
from overtune.tune.wording import dependence_sentence
from overtune_runner.core.errors import InvalidValueError, OvertuneError, option
from overtune_runner.core.metrics import metric_named
from overtune_runner.core.types import Array
from overtune_runner.data.columns import normalize_name
from overtune_runner.data.labels import case_variants
from overtune_runner.data.raw_table import RawTable
from overtune_runner.data.selection import Columns, select_columns
from overtune_runner.study.table_options import ColumnOptions, checked_options


# scikit-learn finds the parameters in the generated __init__, and brings its own repr and equality.
@dataclass(kw_only=True, repr=False, eq=False)
class _Tuned(BaseEstimator):  # type: ignore[misc]
    metric: str | None = None
    iterations: int | None = None
    minutes: float | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    decimal: str | None = None
    date_format: str | None = None
    last_year: int | None = None
    independent: bool = False
    n_jobs: int | None = None
    random_state: Any = 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.non_deterministic = self.minutes is not None
        return tags

    def _tune(
        self, frame: pl.DataFrame, y: Array, classes: list[str], sample_weight: Any, groups: Any, **options: Any
    ) -> list[str]:
        """Run the search, set the fitted attributes, and return the classes in the model's order."""
        started, seed = monotonic(), self.random_state
        check_consistent_length(frame, y, groups)
        if len(y) < 2:
            raise InvalidValueError(f"Tuning needs at least 2 rows, got n_samples={len(y)}.")
        try:
            settings = Settings(
                metric=self.metric and (metric_named(self.metric) or self.metric),
                independent=self.independent,
                jobs=self.n_jobs,
                iterations=self.iterations,
                minutes=self.minutes,
                seed=int(seed if isinstance(seed, numbers.Integral) else check_random_state(seed).randint(2**31)),
                **options,
            )
            weights, groups = _relative(sample_weight, y), self._group_numbers(groups)
            problem = prepare_problem(self._columns(frame), y, classes, settings, weights, groups)
            tuning = tune_model(problem, settings, started)
        except OvertuneError as error:
            raise InvalidValueError(error) from None
        self.model_, self.report_ = tuning.model, tuning.report
        for found in problem.dependence:
            warnings.warn(dependence_sentence(found, problem.metric, "independent=True"), UserWarning, stacklevel=3)
        return problem.classes

    def _group_numbers(self, groups: Any) -> Array | None:
        if groups is None:
            return None
        if self.group or self.time:
            raise OvertuneError("`groups` cannot be combined with the parameter `group` or `time`.")
        if (numbers := pd.factorize(column_or_1d(np.asarray(groups)))[0]).min() < 0:
            raise OvertuneError("`groups` has missing values. Fill them in, or leave those rows out.")
        return np.asarray(numbers)

    def _columns(self, frame: pl.DataFrame) -> Columns:
        given = {key: value for key, value in self.get_params().items() if key in ColumnOptions.model_fields}
        for key in ("drop", "keep", "categorical", "numeric"):
            given[key] = (given[key],) if isinstance(given[key], str) else tuple(given[key])
        columns = select_columns(RawTable(frame), checked_options(ColumnOptions, **given))
        asked = set(map(normalize_name, given["drop"]))
        if unasked := [name for name in columns.dropped if normalize_name(name) not in asked]:
            message = f"These columns are empty or identify rows, and were dropped: {', '.join(unasked)}."
            warnings.warn(f"{message} To use an identifier, list it under {option('keep')}.", UserWarning, stacklevel=4)
        return columns

    def _frame(self, X: Any, reset: bool) -> pl.DataFrame:
        """Convert `X` to a Polars frame. An array's columns are named x0, x1 and so on."""
        if isinstance(X, pl.DataFrame | pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            columns = columns_of(X)
        else:
            array = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
            columns = list(map(pl.Series, array.T))
        names = getattr(self, "feature_names_in_", [f"x{position}" for position in range(len(columns))])
        return pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])

    def _target(self, y: Any, dtype: Any) -> Array:
        if y is None:
            raise InvalidValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        target = column_or_1d(np.asarray(y), warn=True)
        if pd.isna(target).any():
            raise InvalidValueError("Input y contains NaN or missing values. Leave those rows out.")
        return np.asarray(check_array(target, ensure_2d=False, dtype=dtype, input_name="y"))

    def _blend(self, X: Any) -> Array:
        check_is_fitted(self, "model_")
        return blend_for(self.model_, self._frame(X, reset=False))


class TunedRegressor(RegressorMixin, _Tuned):  # type: ignore[misc]
    """A regressor that tunes itself, and estimates its own loss on new rows.

    `fit` validates a portfolio of scikit-learn models, blends the best, and refits the blend on all rows. The
    estimate is corrected for the luck of having chosen on the validation rows.

    Parameters
    ----------
    metric : {"rmse", "mae", "mse", "rmsle", "r2"}, optional
        The metric to tune for. The default is "rmse".
    iterations : int, optional
        The number of trials, up to 1,000. Given without `minutes`, there is no time limit. With neither, the search
        runs 20 trials, or 10 on over 3,000 rows, in at most 10 minutes.
    minutes : float, optional
        The wall-clock limit, including the refit. Given without `iterations`, trials go on until it is used up.
    drop : sequence of str, default=()
        Columns to leave out. An array's columns are named x0, x1 and so on.
    keep : sequence of str, default=()
        Columns to use although they look like identifiers, which are otherwise dropped with a warning.
    group : str, optional
        A column whose groups stay on one side of every split, so that the estimate holds for new groups.
    time : str, optional
        A column of dates or numbers. Each fold validates on rows later than its training rows. It cannot be
        combined with `group`, and neither column is used as a feature.
    categorical : sequence of str, default=()
        Columns of numbers or dates to treat as categories.
    numeric : sequence of str, default=()
        Text columns to read as numbers despite leading zeros.
    decimal : {".", ","}, optional
        The decimal mark of numbers in text columns, if it is ambiguous.
    date_format : str, optional
        The strftime pattern of dates in text columns, if it is ambiguous.
    last_year : int, optional
        The latest year that a two-digit year can stand for.
    independent : bool, default=False
        Whether the rows are independent. Otherwise, and without groups or a time, `fit` looks for copies, recurring
        entities and an order in time. It validates with a stricter split where that scores clearly worse, and warns.
    n_jobs : int, optional
        The most threads to use on a large table. The default is every core. A small table always gets one.
    random_state : int, RandomState or None, default=0
        The seed. The same integer gives the same model, unless time runs out.

    Attributes
    ----------
    report_ : Report
        The result of tuning. `estimated_loss` and its 90% `interval` say what to expect on new rows,
        `validation_loss` is the raw loss on the rows that chose the model, and `baseline_loss` is that of ignoring
        every feature. A score s appears as the loss 1 - s. `interval` is None where the rows cannot support one, and
        `no_interval_reason` then says why. docs/tune.md lists all fields.
    model_ : Model
        The blend, refitted on all rows.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        The column names seen in `fit`. It is set only if `X` was a frame whose names are all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from overtune import TunedRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = TunedRegressor(iterations=2).fit(X, y)
    >>> model.predict(X[:3]).shape
    (3,)
    >>> model.report_.estimated_loss < model.report_.baseline_loss
    True
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Tune a blend of regressors, and refit it on all rows.

        Parameters
        ----------
        X : array-like, pandas DataFrame or Polars DataFrame of shape (n_samples, n_features)
            The features. Missing values are allowed, and a frame may also hold text and dates.
        y : array-like of shape (n_samples,)
            The target values, with none missing.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts, both in fitting and in the estimate. A weight does not stand for repeats of a row.
        groups : array-like of shape (n_samples,), optional
            Rows of one group stay on one side of every split, so that the estimate holds for new groups.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If the data or a parameter is invalid, or if every trial fails.
        """
        self._tune(self._frame(X, reset=True), self._target(y, np.float64), [], sample_weight, groups)
        return self

    def predict(self, X: Any) -> Array:
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in `fit`. A new category counts as missing, with a warning.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted values.
        """
        return self._blend(X)[:, 0]


@dataclass(kw_only=True, repr=False, eq=False)
class TunedClassifier(ClassifierMixin, _Tuned):  # type: ignore[misc]
    """A classifier that tunes itself, and estimates its own loss on new rows.

    `fit` validates a portfolio of scikit-learn models, blends the best, and refits the blend on all rows. The
    estimate is corrected for the luck of having chosen on the validation rows.

    Parameters
    ----------
    metric : str, optional
        The metric to tune for: "accuracy", "balanced_accuracy", "precision", "recall", "f1", "roc_auc", "log_loss",
        "average_precision", "brier" or "cost". The default is "accuracy", unless the rarest class has under 40% of an
        equal share. Then it is "roc_auc" for two classes, and "balanced_accuracy" for more.
    iterations : int, optional
        The number of trials, up to 1,000. Given without `minutes`, there is no time limit. With neither, the search
        runs 20 trials, or 10 on over 3,000 rows, in at most 10 minutes.
    minutes : float, optional
        The wall-clock limit, including the refit. Given without `iterations`, trials go on until it is used up.
    drop : sequence of str, default=()
        Columns to leave out. An array's columns are named x0, x1 and so on.
    keep : sequence of str, default=()
        Columns to use although they look like identifiers, which are otherwise dropped with a warning.
    group : str, optional
        A column whose groups stay on one side of every split, so that the estimate holds for new groups.
    time : str, optional
        A column of dates or numbers. Each fold validates on rows later than its training rows. It cannot be
        combined with `group`, and neither column is used as a feature.
    categorical : sequence of str, default=()
        Columns of numbers or dates to treat as categories.
    numeric : sequence of str, default=()
        Text columns to read as numbers despite leading zeros.
    decimal : {".", ","}, optional
        The decimal mark of numbers in text columns, if it is ambiguous.
    date_format : str, optional
        The strftime pattern of dates in text columns, if it is ambiguous.
    last_year : int, optional
        The latest year that a two-digit year can stand for.
    independent : bool, default=False
        Whether the rows are independent. Otherwise, and without groups or a time, `fit` looks for copies, recurring
        entities and an order in time. It validates with a stricter split where that scores clearly worse, and warns.
    n_jobs : int, optional
        The most threads to use on a large table. The default is every core. A small table always gets one.
    random_state : int, RandomState or None, default=0
        The seed. The same integer gives the same model, unless time runs out.
    positive : label, optional
        The class that precision, recall and F1 score in a binary task. The default is the rarer class.
    costs : dict, optional
        The cost of each mistake by true and then predicted class, as in ``{"fraud": {"fine": 20}}``. Other mistakes
        cost 1. It must be given together with ``metric="cost"``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    report_ : Report
        The result of tuning. `estimated_loss` and its 90% `interval` say what to expect on new rows,
        `validation_loss` is the raw loss on the rows that chose the model, and `baseline_loss` is that of ignoring
        every feature. A score s appears as the loss 1 - s. `interval` is None where the rows cannot support one, and
        `no_interval_reason` then says why. docs/tune.md lists all fields.
    model_ : Model
        The blend, refitted on all rows.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        The column names seen in `fit`. It is set only if `X` was a frame whose names are all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from overtune import TunedClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = TunedClassifier(iterations=2).fit(X, y)
    >>> model.predict(X[:3])
    array([0, 0, 0])
    >>> model.report_.estimated_loss < model.report_.baseline_loss
    True
    """

    positive: object = None
    costs: dict[Any, dict[Any, float]] | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Tune a blend of classifiers, and refit it on all rows.

        Parameters
        ----------
        X : array-like, pandas DataFrame or Polars DataFrame of shape (n_samples, n_features)
            The features. Missing values are allowed, and a frame may also hold text and dates.
        y : array-like of shape (n_samples,)
            The class labels, with none missing.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts, both in fitting and in the estimate. A weight does not stand for repeats of a row.
        groups : array-like of shape (n_samples,), optional
            Rows of one group stay on one side of every split, so that the estimate holds for new groups.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If the data or a parameter is invalid, or if every trial fails.
        """
        frame, labels = self._frame(X, reset=True), self._target(y, None)
        check_classification_targets(labels)
        self.classes_, positions = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InvalidValueError("The target has only one class, so there is nothing to predict.")
        # Classes are looked up by value, so that 1 refers to the class 1.0.
        names = {label: str(label) for label in self.classes_.tolist()}
        for variants in case_variants(names.values()):
            warnings.warn(
                f"The classes {variants} differ only in letter case or spaces, and stay apart.",
                UserWarning,
                stacklevel=2,
            )

        def name(label: object) -> str:
            return names.get(label, str(label))

        costs = {name(true): {name(k): v for k, v in row.items()} for true, row in (self.costs or {}).items()}
        positive = None if self.positive is None else name(self.positive)
        ordered = self._tune(
            frame, positions, list(names.values()), sample_weight, groups, positive=positive, costs=costs
        )
        self._order = np.array([list(names.values()).index(one) for one in ordered])
        return self

    def predict(self, X: Any) -> Array:
        """Predict the class of each row.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in `fit`. A new category counts as missing, with a warning.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels. The classes are weighted to suit the metric, so a label need not be the most
            probable one. With two classes, `report_.threshold` is the probability at which the label changes.
        """
        blended = self._blend(X)
        return np.asarray(self.classes_[self._order[self.model_.decision.calls(blended)]])

    def predict_proba(self, X: Any) -> Array:
        """Predict the class probabilities of each row.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in `fit`. A new category counts as missing, with a warning.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, with columns in the order of `classes_`.
        """
        blended = self._blend(X)
        # A class that had too few rows to learn keeps a probability of zero.
        probabilities = np.zeros((len(blended), len(self.classes_)))
        probabilities[:, self._order] = self.model_.decision.probabilities(blended)
        return probabilities


def _relative(sample_weight: Any, y: Array) -> Array | None:
    """Return the weights with a mean of 1, since the learners' penalties are set for that."""
    if sample_weight is None:
        return None
    weights = _check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
    if np.count_nonzero(weights) < 2:
        raise OvertuneError("`sample_weight` must be above zero for at least 2 rows.")
    return np.asarray(weights / weights[weights > 0].mean())

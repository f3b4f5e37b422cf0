"""`overtune.audit`."""

import os
from dataclasses import replace
from typing import Any

from overtune.auditing.from_optuna import read_study
from overtune.auditing.searches import Direction, Hints, Search
from overtune.auditing.sources import checked, read_searches
from overtune.auditing.verdict import Audit, audit_search
from overtune_runner.core.errors import InvalidValueError


def audit(
    source: Any,
    *,
    metric: str | None = None,
    val_size: int | None = None,
    val: str | None = None,
    test: str | None = None,
    folds: str | None = None,
    direction: Direction | None = None,
    study: str | None = None,
    short_tails: bool = False,
) -> Audit:
    """Estimate how much of a finished search's best score is luck, as ``overtune audit`` does.

    Parameters
    ----------
    source : fitted search, Optuna study, str or path-like
        A fitted scikit-learn search, an Optuna study, or any file, folder or address that the command reads.
    metric : str, optional
        What the scores measure, such as "accuracy" or "neg_mean_squared_error".
    val_size : int, optional
        The number of validation rows. Under cross-validation, it is the number of all rows.
    val, test, folds : str, optional
        The column or field with the validation score, a test score, or each fold's score.
    direction : {"minimize", "maximize"}, optional
        Whether the search minimized or maximized a table's scores.
    study : str, optional
        The Optuna study to read from a storage that holds several.
    short_tails : bool, default=False
        Whether you know that a regression target has no extreme values. Scores alone give a range only then.

    Returns
    -------
    Audit
        Printing it gives the command's findings. `best_value`, `estimated_score` and `score_interval` are on the
        search's own scale, and `missing` lists what would say more. The last two numbers may be None.

    Raises
    ------
    OvertuneError
        If the source cannot be read, or does not hold exactly one search.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from overtune import audit
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [2, 4, 8]}).fit(X, y)
    >>> found = audit(search, metric="accuracy", val_size=len(y))
    >>> found.estimated_score <= found.best_value
    True
    """
    if isinstance(own := getattr(source, "_audit", None), Audit):
        return replace(own)
    hints = Hints(val, test, folds, direction, metric, val_size, study, short_tails=short_tails)
    if len(searches := _searches(source, hints)) > 1:
        names = ", ".join(search.name for search in searches)
        raise InvalidValueError(f"It holds several searches: {names}. Give `study`, or the folder of one.")
    return audit_search(searches[0], hints)


def _searches(source: Any, hints: Hints) -> list[Search]:
    if isinstance(source, str | os.PathLike):
        return read_searches(os.fspath(source), hints)
    if hasattr(source, "get_trials"):
        return [checked(read_study(source, hints), hints)]
    if hasattr(source, "refit"):
        from overtune.auditing.from_sklearn import read_fitted

        return [checked(read_fitted(source), hints)]
    raise InvalidValueError(f"Give a fitted search, an Optuna study or a path, got {type(source).__name__}.")

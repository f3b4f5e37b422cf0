"""scikit-learn's two searches, which also estimate their winner's score on new rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn import model_selection

from overtune.auditing.from_sklearn import Heard, Splits, read_fitted, score_name, with_rows
from overtune.auditing.overhearing import OverhearingScorer, overhearing
from overtune.auditing.searches import Hints
from overtune.auditing.verdict import Audit, audit_search
from overtune_runner.core.errors import OvertuneError

# With more rows, luck is small and the folds measure it well enough, while the bootstrap would slow the search.
MAX_BOOTSTRAP_ROWS = 3000
DRAWS = 200


@dataclass
class _Notes:
    """What one call of `fit` saw. It is also the splitter, since a shuffling one cannot be asked twice."""

    listens: bool
    cv: Any = None
    groups: Any = None
    splits: Splits = field(default_factory=list)
    scores: list[Any] = field(default_factory=list)

    def split(self, X: Any, y: Any, **params: Any) -> Iterator[Any]:
        splits, self.groups = list(self.cv.split(X, y, **params)), params.get("groups")
        rows = np.arange(_n_rows(X))
        self.splits = [(rows[train], rows[test]) for train, test in splits]
        return iter(splits)

    def heard(self, name: str | None) -> list[Heard]:
        own = [getattr(one[name] if isinstance(one, dict) else one, "predictions", {}) for one in self.scores]
        return [own[start : start + len(self.splits)] for start in range(0, len(own), len(self.splits))]

    def __reduce__(self) -> tuple[Any, ...]:
        # The search is sent to each worker, which needs none of this.
        return _Notes, (self.listens,)


def _n_rows(X: Any) -> int:
    return int(X.shape[0] if hasattr(X, "shape") else len(X if hasattr(X, "__len__") else np.asarray(X)))


class _Estimating(model_selection._search.BaseSearchCV):  # type: ignore[misc]
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run scikit-learn's search, and then estimate its winner's score on new rows."""
        self._notes = notes = _Notes(listens=np.iterable(X) and _n_rows(X) <= MAX_BOOTSTRAP_ROWS)
        try:
            super().fit(X, y, **params)
        finally:
            del self._notes
        self.scorer_: Any = self.scorer_.__wrapped__ if isinstance(self.scorer_, OverhearingScorer) else self.scorer_
        self.estimated_score_: float | None = None
        self.interval_: tuple[float, float] | None = None
        try:
            self._audit: Audit | None = self._audited(X, y, notes)
        except OvertuneError as error:
            self._audit, self.no_interval_reason_ = None, str(error)
        else:
            self.estimated_score_, self.interval_ = self._audit.estimated_score, self._audit.score_interval
            self.no_interval_reason_ = None if self.interval_ else self._audit.no_range_reason  # type: ignore[assignment]
        return self

    def _audited(self, X: Any, y: Any, notes: _Notes) -> Audit:
        search = read_fitted(self)
        if not any(trial.succeeded for trial in search.trials):
            raise OvertuneError("No candidate has a score on every fold.")
        search = with_rows(search, self, X, y, notes.groups, notes.splits, notes.heard(score_name(self)))
        # The target is at hand, so a long tail is a flaw of the search by now.
        audit = audit_search(search, Hints(short_tails=True), DRAWS)
        # A callable `refit` may prefer a candidate that scored less.
        chosen = search.trials[self.best_index_].value
        behind = 0 if chosen is None else audit.scale.loss(chosen) - audit.validation_loss
        return replace(
            audit, estimates={name: one.mapped(lambda loss: loss + behind) for name, one in audit.estimates.items()}
        )

    def _get_scorers(self) -> tuple[Any, Any]:
        scorers, refit_metric = super()._get_scorers()
        return overhearing(scorers) if hasattr(self, "_notes") and self._notes.listens else scorers, refit_metric

    def _run_search(self, evaluate_candidates: Callable[..., Any], *, callback_ctx: Any = None) -> None:
        self._notes.cv = self._checked_cv_orig
        super()._run_search(partial(evaluate_candidates, cv=self._notes), callback_ctx=callback_ctx)

    def _format_results(self, candidate_params: Any, n_splits: int, out: Any, more_results: Any = None) -> Any:
        self._notes.scores = [one["test_scores"] for one in out]
        return super()._format_results(candidate_params, n_splits, out, more_results)


class GridSearchCV(_Estimating, model_selection.GridSearchCV):  # type: ignore[misc]
    """scikit-learn's `GridSearchCV`, which also estimates how its winner scores on new rows.

    It takes the same parameters, makes the same fits and has the same attributes, with three more.

    Attributes
    ----------
    estimated_score_ : float or None
        The score to expect of the winner on new rows, on the scale of `best_score_` and without its luck.
        It is None if there is nothing to estimate it from, or if the folds share copies of rows.
    interval_ : tuple of two floats, or None
        A 90% interval for that score, or None if the rows cannot support one.
    no_interval_reason_ : str or None
        Why there is no interval, and what would give one.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from overtune import GridSearchCV
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [2, 4, 8]}).fit(X, y)
    >>> low, high = search.interval_
    >>> bool(low < search.estimated_score_ <= search.best_score_)
    True
    """


class RandomizedSearchCV(_Estimating, model_selection.RandomizedSearchCV):  # type: ignore[misc]
    """scikit-learn's `RandomizedSearchCV`, which also estimates how its winner scores on new rows.

    It takes the same parameters and makes the same fits. It adds the attributes that `overtune.GridSearchCV` adds.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from overtune import RandomizedSearchCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> search = RandomizedSearchCV(Ridge(), {"alpha": loguniform(1e-3, 10)}, random_state=0).fit(X, y)
    >>> low, high = search.interval_
    >>> bool(low < search.estimated_score_ < high)
    True
    """

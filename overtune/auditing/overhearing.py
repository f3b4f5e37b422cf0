"""Keep the predictions that a scikit-learn scorer asks for, so that a search need not predict twice."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from sklearn.metrics._scorer import _MultimetricScorer
from sklearn.pipeline import Pipeline

METHODS = ("predict", "predict_proba", "decision_function")


class HeardScore(float):
    """A score that carries its predictions, by method, back from the worker that computed it."""

    predictions: dict[str, Any]


class OverhearingScorer:
    """Stands in for a scorer, with its signature, its metadata routing and its scores."""

    def __init__(self, scorer: Callable[..., Any]) -> None:
        self.__wrapped__ = scorer

    def __call__(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        return _overheard(self.__wrapped__, estimator, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


class OverhearingScorers(_MultimetricScorer):  # type: ignore[misc]
    def __call__(self, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        return _overheard(super().__call__, estimator, *args, **kwargs)


def overhearing(scorer: Any) -> Any:
    if isinstance(scorer, _MultimetricScorer):
        return OverhearingScorers(scorers=scorer._scorers, raise_exc=scorer._raise_exc)
    return OverhearingScorer(scorer)


def _overheard(scorer: Callable[..., Any], estimator: Any, *args: Any, **kwargs: Any) -> Any:
    # A pipeline's `score` bypasses its `predict`, but not that of its last step.
    last, heard = estimator, dict[str, Any]()
    while isinstance(last, Pipeline):
        last = last.steps[-1][1]

    def keeping(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def kept(*args: Any, **kwargs: Any) -> Any:
            heard[name] = method(*args, **kwargs)
            return heard[name]

        return kept

    own = getattr(last, "__dict__", {})
    added = {name: keeping(name, getattr(last, name)) for name in METHODS if name not in own and hasattr(last, name)}
    own.update(added)
    try:
        scores = scorer(estimator, *args, **kwargs)
    finally:
        for name in added:
            del own[name]

    def carrying(score: Any) -> Any:
        if isinstance(score, float):
            score = HeardScore(score)
            score.predictions = heard
        return score

    return {name: carrying(score) for name, score in scores.items()} if isinstance(scores, dict) else carrying(scores)

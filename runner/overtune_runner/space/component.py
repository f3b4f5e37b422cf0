"""A pipeline component: its ranges and its constructor, side by side."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from overtune_runner.core.types import TASKS, Estimator, Task


@dataclass(frozen=True)
class Range:
    """The range of a numeric parameter of a `Component`.

    The parameter is an integer if both bounds are integers, and a float otherwise.

    Parameters
    ----------
    low, high : int or float
        The bounds, which are both included.
    log : bool, default=False
        Whether values are uniform on the log scale instead of the linear one.
    only_if : tuple of (str, tuple of str), optional
        The name of another parameter of the component, and its values under which this one is active.

    Examples
    --------
    >>> from overtune import Range
    >>> Range(2, 5, only_if=("kernel", ("poly",)))
    Range(low=2, high=5, log=False, only_if=('kernel', ('poly',)))
    """

    low: float
    high: float
    log: bool = False
    only_if: tuple[str, tuple[str, ...]] | None = None


Choices = tuple[str, ...] | tuple[bool, ...]
Parameters = Mapping[str, Range | Choices]


@dataclass(frozen=True)
class Context:
    """The facts about a fit that a `build` function gets beside its parameters.

    Attributes
    ----------
    task : str
        The task, which is "binary", "multiclass" or "regression".
    n_train : int
        The number of training rows.
    seed : int
        The seed to pass to the estimator.

    Examples
    --------
    >>> from overtune import Context
    >>> Context("binary", n_train=1000, seed=0).regression
    False
    """

    task: Task
    n_train: int
    seed: int

    @property
    def regression(self) -> bool:
        """Whether the task is regression."""
        return self.task == "regression"


@dataclass(frozen=True)
class Component:
    """A pipeline step, such as a learner: a function that builds it, and the ranges of its parameters.

    Add your own learner to a study with ``learners: [FILE.py:NAME]``. It gets a float matrix from the built-in
    preprocessing, and labels that are positions in the sorted classes.

    Parameters
    ----------
    build : callable
        Called as ``build(context, **parameters)`` with a `Context` and the active parameters. It returns an unfitted
        scikit-learn estimator, or "passthrough" to skip a preprocessing step.
    parameters : mapping, optional
        A `Range` or a tuple of choices for each parameter, by name.
    for_classification, for_regression : mapping, optional
        Further parameters for that kind of task, which override those of the same name in `parameters`.
    tasks : tuple of str, default=("binary", "multiclass", "regression")
        The tasks that the component suits. It is left out of the space for the others.

    Examples
    --------
    >>> from sklearn.svm import SVC, SVR
    >>> from overtune import Component, Context, Range
    >>> def build(context, C):
    ...     return SVR(C=C) if context.regression else SVC(C=C, random_state=context.seed)
    >>> svm = Component(build, {"C": Range(0.01, 100.0, log=True)})
    >>> svm.build(Context("regression", n_train=1000, seed=0), C=10.0)
    SVR(C=10.0)
    """

    build: Callable[..., Estimator]
    parameters: Parameters = field(default_factory=dict)
    for_classification: Parameters = field(default_factory=dict)
    for_regression: Parameters = field(default_factory=dict)
    tasks: tuple[Task, ...] = TASKS

    def parameters_for(self, task: Task) -> Parameters:
        """Return the parameters that apply to a task.

        Parameters
        ----------
        task : str
            "binary", "multiclass" or "regression".

        Returns
        -------
        mapping
            `parameters`, merged with `for_regression` or `for_classification`.
        """
        return {**self.parameters, **(self.for_regression if task == "regression" else self.for_classification)}


def from_class(classifier: Estimator, regressor: Estimator = None, **fixed: object) -> Callable[..., Estimator]:
    """Return a `build` function that passes its parameters to the class, and seeds it if it takes a seed."""

    def build(context: Context, **parameters: object) -> Estimator:
        estimator = (regressor if context.regression and regressor else classifier)(**fixed, **parameters)
        if hasattr(estimator, "random_state"):
            estimator.random_state = context.seed
        return estimator

    return build

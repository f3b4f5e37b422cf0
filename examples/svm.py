"""A learner for the built-in pipelines. In a study: `learners: [RandomForest, svm.py:SVM]`."""

from sklearn.svm import SVC, SVR

import overtune


def build(context: overtune.Context, C: float, kernel: str, degree: int = 3) -> object:
    return (SVR if context.regression else SVC)(C=C, kernel=kernel, degree=degree, max_iter=100_000)


SVM = overtune.Component(
    build,
    {
        "C": overtune.Range(0.01, 100.0, log=True),
        "kernel": ("rbf", "poly"),
        "degree": overtune.Range(2, 4, only_if=("kernel", ("poly",))),
    },
)

"""A learner that takes 3 GB: less than a trial may, and more than its pod has."""

from sklearn.dummy import DummyClassifier

import overtune


def build(context, size):
    assert len(b"x" * 3_000_000_000) > size
    return DummyClassifier()


Greedy = overtune.Component(build, {"size": overtune.Range(1, 9)})

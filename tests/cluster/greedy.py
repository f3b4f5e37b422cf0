"""A learner that takes 3 GB: less than a trial may, and more than its pod has."""

import time

from sklearn.dummy import DummyClassifier

import overtune


def build(context, size):
    hoard = []
    for _ in range(60):
        hoard.append(b"x" * 50_000_000)
        time.sleep(0.05)
    return DummyClassifier()


Greedy = overtune.Component(build, {"size": overtune.Range(1, 9)})

"""Evaluates trials through a user's function, in place of fitting on rows."""

import math

from overtune_runner.core.stopwatch import Stopwatch
from overtune_runner.core.trial import Failure, Losses, Outcome
from overtune_runner.core.types import Config
from overtune_runner.space.plugins import Benchmark


class BenchmarkEvaluator:
    def __init__(self, benchmark: Benchmark, run_seed: int) -> None:
        self._benchmark, self._run_seed = benchmark, run_seed

    def constant_loss(self) -> float:
        return self._benchmark.worst_loss

    def validate(self, iteration: int, config: Config, fidelity: float = 1.0, abandons: object = None) -> Outcome:
        outcome = Outcome()
        watch = Stopwatch(outcome.seconds)
        try:
            val, self._test = map(float, self._benchmark.evaluate(dict(config), fidelity, self._run_seed))
            if not math.isfinite(val):
                raise FloatingPointError("The loss is not finite.")
            outcome.val = Losses([val], {})
        except Exception as error:  # Whatever the function raises is this trial's result.
            outcome.failure = Failure.of(error)
        watch.lap("fit")
        return outcome

    def add_test_loss(self, outcome: Outcome) -> None:
        if math.isfinite(self._test):
            outcome.test = Losses([self._test], {})
        else:
            outcome.failure = Failure("error", "The loss is not finite.")

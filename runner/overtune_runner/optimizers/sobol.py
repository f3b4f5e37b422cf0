"""A scrambled Sobol sequence: draws that spread more evenly than random ones."""

from collections.abc import Iterator

from scipy.stats.qmc import Sobol

from overtune_runner.core.ids import derive_seed
from overtune_runner.optimizers.base import Problem, Proposal
from overtune_runner.optimizers.listed import Listed, after_warm_start
from overtune_runner.optimizers.vectors import decode, vectors_from_cube


class SobolSearch(Listed):
    may_repeat = True

    def __init__(self, problem: Problem) -> None:
        super().__init__(after_warm_start(problem, _points(problem)))


def _points(problem: Problem) -> Iterator[Proposal]:
    sequence = Sobol(len(problem.space), seed=derive_seed(problem.seed, "sobol"))
    while True:
        for vector in vectors_from_cube(problem.space, sequence.random(64)):
            yield Proposal(decode(problem.space, vector), "initial")

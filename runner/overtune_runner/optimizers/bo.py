"""Bayesian optimization as in the hyperparameter-optimization facade of SMAC 2.0.2, which the thesis used."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Protocol

import numpy as np
from scipy.stats.qmc import Sobol

from overtune_runner.core.ids import derive_seed
from overtune_runner.core.types import Array
from overtune_runner.optimizers import acquisition
from overtune_runner.optimizers.base import MAX_REPEATS, Optimizer, Problem, Proposal
from overtune_runner.optimizers.forest import Forest
from overtune_runner.optimizers.listed import WARM_START
from overtune_runner.optimizers.local_search import LocalSearch
from overtune_runner.optimizers.vectors import decode, encode, random_vectors, vectors_from_cube
from overtune_runner.study.optimizer_spec import DesignSpec

# Walks start from this many trials by acquisition value, as many by predicted cost, and as many random candidates.
STARTS = 10

Score = Callable[[Array], Array]
# A configuration's vector, and its loss with any further objectives.
Answer = tuple[Array, list[float]]


class Surrogate(Protocol):
    def fit(self, X: Array, costs: Array) -> Array: ...
    def predict(self, X: Array) -> tuple[Array, Array]: ...


class Bo(Optimizer):
    """Bayesian optimization: an initial design, then local search optima of a surrogate and some random draws."""

    options: DesignSpec
    # The surrogate is refitted after this many proposals.
    batch = 8
    random_share = 0.2
    random_candidates = 8
    design_per_parameter = 10
    improvement = staticmethod(acquisition.expected_improvement_of_logs)

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.batch = self.options.batch or self.batch
        self.surrogate = self.make_surrogate()
        self._local_search = LocalSearch(problem.space, derive_seed(problem.seed, "local search"))
        self._candidates, self._ties = self.candidates(), self.problem.stream("ties")
        # The vectors proposed so far are kept in order, by proposal key.
        self._proposed: dict[str, Array] = {}
        self._answers: dict[float, list[Answer]] = defaultdict(list)
        self._proposals = chain(self._initial_proposals(), self._later_proposals())

    def ask(self) -> Proposal | None:
        self._asked = next(self._proposals, None)
        return self._asked

    def tell(self, loss: float) -> None:
        self.tell_all([loss])

    def tell_all(self, losses: list[float]) -> None:
        assert self._asked
        self.observe(self._asked, losses)

    def observe(self, proposal: Proposal, losses: list[float]) -> None:
        """Record the losses of any earlier proposal. The surrogate learns from the highest fidelity seen."""
        self._answers[proposal.fidelity].append((self._proposed[proposal.key], losses))

    def make_surrogate(self) -> Surrogate:
        return Forest(self.problem.space, derive_seed(self.problem.seed, "forest"))

    def design(self) -> Iterable[Array]:
        """Return a Sobol design without its forbidden points."""
        space = self.problem.space
        size = self.problem.design_size(self.design_per_parameter * len(space))
        points = Sobol(len(space), seed=self.problem.stream("design")).random_base2((size - 1).bit_length())
        return vectors_from_cube(space, points[:size])

    def candidates(self) -> Iterator[Array]:
        return random_vectors(self.problem.space, self.problem.stream("candidates"))

    def costs(self, losses: Array) -> Array:
        """Reduce each trial's row of objectives to one cost."""
        # The guard against the logarithm of zero is absolute, and would vanish beside a loss in the millions.
        return np.asarray(losses[:, 0] / self.problem.loss_scale)

    def acquisition(self, X: Array, targets: Array) -> Score:
        """Return the acquisition function of the surrogate that was just fitted to these trials."""
        space, predict = self.problem.space, self.surrogate.predict
        if self.options.option("acquisition") == "lcb":
            return lambda points: acquisition.confidence_bound(*predict(points), len(space), len(X))
        best = predict(X)[0].min()
        if not self.problem.risks:
            return lambda points: self.improvement(*predict(points), best)
        discount = acquisition.risk_discount(space, self.problem.risks)
        return lambda points: self.improvement(*predict(points), best) * discount(points)

    def _initial_proposals(self) -> Iterator[Proposal]:
        space = self.problem.space
        for config in self.problem.warm_start:
            self._proposed[(proposal := Proposal(config, WARM_START)).key] = encode(space, [config])[0]
            yield proposal
        for proposal in self._new((vector, "initial", None) for vector in self.design()):
            yield proposal
            if self.problem.design_is_overdue():
                break

    def _later_proposals(self) -> Iterator[Proposal]:
        # These two streams ignore the answers, so runs that differ only in feedback share their random trials.
        coin, draws = self.problem.stream("coin"), random_vectors(self.problem.space, self.problem.stream("draws"))
        while True:
            # This is a copy, as the surrogate is fitted lazily and must not see this batch's answers.
            answers = list(self._answers[max(self._answers)]) if self._answers else []
            promising = self._new(self._by_acquisition(answers))
            for _ in range(self.batch):
                is_random = coin.rand() < self.random_share or not answers
                drawn = self._new((vector, "random", None) for vector in islice(draws, MAX_REPEATS))
                if (proposal := next(drawn if is_random else chain(promising, drawn), None)) is None:
                    return
                yield proposal

    def _new(self, offers: Iterable[tuple[Array, str, float | None]]) -> Iterator[Proposal]:
        for vector, origin, value in offers:
            proposal = Proposal(decode(self.problem.space, vector), origin, acquisition=value)
            if proposal.key not in self._proposed:
                self._proposed[proposal.key] = vector
                yield proposal

    def _by_acquisition(self, answers: list[Answer]) -> Iterator[tuple[Array, str, float]]:
        vectors, losses = map(np.array, zip(*answers, strict=True))
        exact = self.acquisition(vectors, self.surrogate.fit(vectors, self.costs(losses)))

        def score(points: Array) -> Array:
            return _rounded(exact(points))

        tried = np.array(list(self._proposed.values()))
        drawn = np.array(list(islice(self._candidates, max(self.random_candidates, self.batch))))
        ranked = (
            self._best_first(tried, score(tried)),
            self._best_first(tried, -_rounded(self.surrogate.predict(tried)[0])),
            drawn := self._best_first(drawn, score(drawn)),
        )
        starts = {point.tobytes(): point for points in ranked for point in points[: max(STARTS, self.batch)]}
        ends = self._local_search.climb(np.array(list(starts.values())), score)
        offers = np.vstack([drawn, self._ties.permutation(ends)])
        values = score(offers)
        for row in np.argsort(-values, kind="stable"):
            yield offers[row], "model", float(values[row])

    def _best_first(self, points: Array, values: Array) -> Array:
        return np.asarray(points[np.lexsort((self._ties.rand(len(values)), -values))])


def _rounded(values: Array) -> Array:
    """Round to seven digits, so that the last bits, which differ between processors, never break a tie."""
    mantissa, exponent = np.frexp(values)
    return np.asarray(np.ldexp(mantissa.astype(np.float32).astype(float), exponent))

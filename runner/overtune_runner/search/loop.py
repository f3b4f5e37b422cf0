"""The one search loop."""

from collections.abc import Callable, Sequence
from itertools import count
from time import process_time

from overtune_runner.core.trial import Outcome, Trial
from overtune_runner.optimizers.base import Optimizer, Proposal
from overtune_runner.remedies.base import Remedy
from overtune_runner.search.stopping import StoppingRule


def search(
    optimizer: Optimizer,
    evaluate: Callable[[int, Proposal], Outcome],
    stopping: Sequence[StoppingRule],
    constant_loss: float,
    remedies: Sequence[Remedy] = (),
    first_iteration: int = 1,
    worst_objectives: Sequence[float] = (),
) -> tuple[list[Trial], str]:
    """Run a search, and return its trials and the reason it ended.

    The optimizer is told one number per trial and objective.
    """
    trials: list[Trial] = []
    worst = [constant_loss, *worst_objectives]
    for iteration in count(first_iteration):
        if reason := next(filter(None, (rule(trials) for rule in stopping)), None):
            return trials, reason
        started = process_time()
        proposal = optimizer.ask()
        if proposal is None:
            break
        asking = process_time() - started
        outcome = evaluate(iteration, proposal)
        if searched := outcome.searched:
            worst = list(map(max, worst, [searched.mean, *searched.objectives], strict=True))
            told = [searched.mean, *searched.objectives]
            for remedy in remedies:
                told[0] = remedy.answer((outcome.train or searched).mean, told[0], outcome.standard_error)
        else:
            told = worst
        started = process_time()
        optimizer.tell_all(told)
        seconds = asking + process_time() - started
        config, origin, fidelity = proposal.config, proposal.origin, proposal.fidelity
        trials.append(Trial(iteration, config, origin, seconds, told[0], outcome, fidelity, proposal.acquisition))
        for remedy in remedies:
            remedy.observe(trials[-1])
    return trials, "space exhausted"

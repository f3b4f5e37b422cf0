"""The one search loop."""

from collections.abc import Callable, Sequence
from itertools import count
from time import process_time

from overtune_runner.feedback import Feedback
from overtune_runner.optimizers.base import Optimizer, Proposal
from overtune_runner.stopping import StoppingRule
from overtune_runner.trial import Outcome, Trial


def search(
    optimizer: Optimizer,
    evaluate: Callable[[int, Proposal], Outcome],
    feedback: Feedback,
    stopping: StoppingRule,
    constant_loss: float,
    first_iteration: int = 1,
    worst_objectives: Sequence[float] = (),
) -> tuple[list[Trial], str]:
    """Returns the trials and why the search ended. The optimizer is told one number per trial and objective."""
    trials: list[Trial] = []
    worst = [constant_loss, *worst_objectives]
    for iteration in count(first_iteration):
        if reason := stopping.reason(trials):
            return trials, reason
        started = process_time()
        proposal = optimizer.ask()
        if proposal is None:
            break
        asking = process_time() - started
        outcome = evaluate(iteration, proposal)
        if searched := outcome.searched:
            worst = list(map(max, worst, [searched.mean, *searched.objectives]))
            train_loss = (outcome.train or searched).mean
            told = [feedback.answer(train_loss, searched.mean, outcome.standard_error), *searched.objectives]
        else:
            told = worst
        started = process_time()
        optimizer.tell_all(told)
        seconds = asking + process_time() - started
        trials.append(
            Trial(
                iteration,
                proposal.config,
                proposal.origin,
                seconds,
                told[0],
                outcome,
                proposal.fidelity,
                proposal.acquisition,
            )
        )
    return trials, "space exhausted"

"""The one search loop."""

from collections.abc import Callable
from itertools import count
from time import process_time

from overtune_runner.aliases import Config
from overtune_runner.feedback import Feedback
from overtune_runner.optimizers.base import Optimizer
from overtune_runner.stopping import StoppingRule
from overtune_runner.trial import Outcome, Trial


def search(
    optimizer: Optimizer,
    evaluate: Callable[[int, Config], Outcome],
    feedback: Feedback,
    stopping: StoppingRule,
    constant_loss: float,
    first_iteration: int = 1,
) -> tuple[list[Trial], str]:
    """Returns the trials and why the search ended. The optimizer is told one number per trial."""
    trials: list[Trial] = []
    worst_loss = constant_loss
    for iteration in count(first_iteration):
        if reason := stopping.reason(trials):
            return trials, reason
        started = process_time()
        proposal = optimizer.ask()
        if proposal is None:
            break
        asking = process_time() - started
        outcome = evaluate(iteration, proposal.config)
        if outcome.train and outcome.searched:
            worst_loss = max(worst_loss, outcome.searched.mean)
            told = feedback.answer(outcome.train.mean, outcome.searched.mean, outcome.standard_error)
        else:
            told = worst_loss
        started = process_time()
        optimizer.tell(told)
        seconds = asking + process_time() - started
        trials.append(Trial(iteration, proposal.config, proposal.origin, seconds, told, outcome))
    return trials, "space exhausted"

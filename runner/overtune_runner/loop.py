"""The one search loop."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from time import process_time
from typing import Protocol

from overtune_runner.aliases import Config
from overtune_runner.feedback import Feedback
from overtune_runner.optimizers.base import Optimizer
from overtune_runner.trial import Outcome, Trial


class StoppingRule(Protocol):
    def reason(self, trials: list[Trial]) -> str | None: ...


@dataclass(frozen=True)
class TrialBudget:
    iterations: int

    def reason(self, trials: list[Trial]) -> str | None:
        return "budget" if len(trials) >= self.iterations else None


def search(
    optimizer: Optimizer,
    evaluate: Callable[[int, Config], Outcome],
    feedback: Feedback,
    stopping: StoppingRule,
    constant_loss: float,
) -> tuple[list[Trial], str]:
    """Returns the trials and why the search ended. The optimizer is told one number per trial."""
    trials: list[Trial] = []
    worst_loss = constant_loss
    for iteration in count(1):
        if reason := stopping.reason(trials):
            return trials, reason
        started = process_time()
        proposal = optimizer.ask()
        if proposal is None:
            break
        asking = process_time() - started
        outcome = evaluate(iteration, proposal.config)
        if outcome.train and outcome.val:
            worst_loss = max(worst_loss, outcome.val.mean)
            told = feedback.answer(outcome.train.mean, outcome.val.mean)
        else:
            told = worst_loss
        started = process_time()
        optimizer.tell(told)
        seconds = asking + process_time() - started
        trials.append(Trial(iteration, proposal.config, proposal.origin, seconds, told, outcome))
    return trials, "space exhausted"

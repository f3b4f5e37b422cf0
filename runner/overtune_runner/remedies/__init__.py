"""The remedies that change a search, by the key and the value that ask for them in a study file."""

from overtune_runner.core.registry import registered
from overtune_runner.remedies.base import RemedyTable

RESAMPLING_REMEDIES: RemedyTable = {
    "racing": registered(__package__, aggressive="racing:AggressiveRacing", forgiving="racing:ForgivingRacing"),
    "selection": registered(__package__, **{"set": "selection_set:SelectionSet", "two-phase": "two_phase:TwoPhase"}),
}
OPTIMIZER_REMEDIES: RemedyTable = {
    "thresholdout": registered(
        __package__, laplace="thresholdout:Laplace", gaussian="thresholdout:Gaussian", adaptive="thresholdout:Adaptive"
    )
}

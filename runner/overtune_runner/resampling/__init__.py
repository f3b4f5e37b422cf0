"""The resamplings by name. Each is a kind of `ResamplingSpec`, and says how a pool of rows is cut into folds."""

from overtune_runner.core.registry import registered
from overtune_runner.resampling.base import ResamplingSpec

RESAMPLINGS: dict[str, type[ResamplingSpec]] = registered(
    __package__, holdout="holdout:Holdout", cv="cross_validation:CrossValidation"
)

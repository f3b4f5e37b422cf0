"""Use earlier searches on other datasets, from the file that `overtune experience` writes and a study names."""

from collections import Counter
from itertools import chain, zip_longest

from ConfigSpace import Configuration, ConfigurationSpace
from pydantic import ValidationError

from overtune_runner.core.dataset import DatasetInfo
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.types import Config
from overtune_runner.storage.experience import DatasetMetadata, Experience

MAX_WARM_STARTS = 10


def load_metadata(content: bytes, name: str, info: DatasetInfo, openml_id: int | None) -> list[DatasetMetadata]:
    """Return an experience file's entries for other datasets.

    An entry with this dataset's content hash, OpenML id or name is left out.
    """
    try:
        datasets = Experience.model_validate_json(content).lessons
    except ValidationError:
        raise OvertuneError(f"{name} is not a file that `overtune experience` wrote.") from None
    others = [
        metadata
        for metadata in datasets
        if metadata.data_hash != info.content_hash
        and metadata.dataset != info.name
        and (openml_id is None or metadata.openml_id != openml_id)
    ]
    if not others:
        raise OvertuneError(f"{name} holds no dataset but this one, and a search may learn only from others.")
    return others


def mean_risks(datasets: list[DatasetMetadata]) -> dict[str, float]:
    totals: Counter[str] = Counter()
    for metadata in datasets:
        totals.update(metadata.risks)
    return {choice: total / len(datasets) for choice, total in totals.items()}


def warm_start(datasets: list[DatasetMetadata], space: ConfigurationSpace, budget: int) -> list[Config]:
    """Return each dataset's best configuration, then its second best and so on, up to a quarter of the budget."""
    found: list[Config] = []
    for config in filter(None, chain(*zip_longest(*(metadata.best for metadata in datasets)))):
        if config not in found and _belongs(config, space):
            found.append(config)
    if not found:
        raise OvertuneError("`warm_start` holds no configuration of this task's space from another dataset.")
    return found[: max(1, min(MAX_WARM_STARTS, budget // 4))]


def _belongs(config: Config, space: ConfigurationSpace) -> bool:
    try:
        Configuration(space, config)
    except ValueError, KeyError:
        return False
    return True

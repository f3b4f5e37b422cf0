"""The file that `overtune experience` writes: what earlier searches found on each dataset."""

from typing import Literal

from pydantic import BaseModel

from overtune_runner.core.types import Config, Task


class DatasetMetadata(BaseModel):
    dataset: str
    openml_id: int | None
    data_hash: str
    task: Task
    # By "step=Component": how far its good trials' MOE lay above the other good trials', in standard deviations.
    risks: dict[str, float]
    # The dataset's winning configurations that did best on the test rows, with the best first.
    best: list[Config] = []


class Experience(BaseModel):
    format: Literal[1] = 1
    lessons: list[DatasetMetadata]

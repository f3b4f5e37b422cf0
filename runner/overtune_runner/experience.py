"""What earlier searches taught, dataset by dataset. `overtune experience` writes it, and a study names the file."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, ValidationError

from overtune_runner.aliases import Task
from overtune_runner.data.dataset import DatasetInfo
from overtune_runner.errors import OvertuneError


class Lesson(BaseModel):
    dataset: str
    openml_id: int | None
    data_hash: str
    task: Task
    # By "step=Component": how far its good trials' MOE lay above the other good trials', in standard deviations.
    risks: dict[str, float]


class Experience(BaseModel):
    format: Literal[1] = 1
    lessons: list[Lesson]


def lessons_for(content: bytes, name: str, info: DatasetInfo, openml_id: int | None) -> list[Lesson]:
    """Those from other datasets. One that has this one's content, id or name counts as the same."""
    try:
        lessons = Experience.model_validate_json(content).lessons
    except ValidationError:
        raise OvertuneError(f"{name} is not a file that `overtune experience` wrote.") from None
    others = [
        lesson
        for lesson in lessons
        if lesson.data_hash != info.content_hash
        and lesson.dataset != info.name
        and (openml_id is None or lesson.openml_id != openml_id)
    ]
    if not others:
        raise OvertuneError(f"{name} holds no dataset but this one, and a search may learn only from others.")
    return others


def mean_risks(lessons: list[Lesson]) -> dict[str, float]:
    totals: Counter[str] = Counter()
    for lesson in lessons:
        totals.update(lesson.risks)
    return {choice: total / len(lessons) for choice, total in totals.items()}

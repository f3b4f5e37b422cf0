"""Finds a user's copy of YAHPO Gym's data, and the tasks in it."""

import json
from pathlib import Path

from overtune_runner.core.errors import unknown_choice
from overtune_runner.study.attachments import AttachedFile

SCENARIOS = ("lcbench",)
# The metrics that the surrogate gives on both the validation and the test rows. The first is the default.
SURROGATE_METRICS = ("balanced_accuracy", "log_loss")
FILES = ("model.onnx", "encoding.json", "config_space.json")
INSTANCE = "OpenML_task_id"


def surrogate_files(folder: Path, scenario: str) -> tuple[AttachedFile, ...]:
    """Return a scenario's files, from its own folder or from the one above. Raise ValueError if one is missing."""
    own = folder / scenario if (folder / scenario).is_dir() else folder
    if missing := [name for name in FILES if not (own / name).is_file()]:
        raise ValueError(
            f"{folder} has no {scenario}/{missing[0]}. Point `path` at a copy of YAHPO Gym's data, which this "
            "makes: git clone https://github.com/slds-lmu/yahpo_data"
        )
    return tuple(AttachedFile.model_validate(name, context={"folder": own}) for name in FILES)


def chosen_instances(files: tuple[AttachedFile, ...], wanted: str | None) -> list[str]:
    """Return the wanted task, or all of them if none is named."""
    try:
        entries = json.loads(files[-1].read(None))["hyperparameters"]
        (known,) = (entry["choices"] for entry in entries if entry["name"] == INSTANCE)
    except ValueError, KeyError, TypeError:
        raise ValueError(f"{files[-1].path} does not list LCBench's tasks. Download it again.") from None
    if wanted and wanted not in known:
        raise ValueError(unknown_choice("instance", wanted, known))
    return [wanted] if wanted else list(known)

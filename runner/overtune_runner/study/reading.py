"""Read a study file, and report its mistakes by line and key."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from overtune_runner.core.errors import OvertuneError, unknown_choice
from overtune_runner.core.versions import READER_VERSION
from overtune_runner.resampling.base import ResamplingSpec
from overtune_runner.study.attachments import pin_path
from overtune_runner.study.dataset_spec import DatasetSpec
from overtune_runner.study.spec import Experiment, Study
from overtune_runner.study.table_options import reason_of
from overtune_runner.study.yahpo import chosen_instances, surrogate_files

MAX_FILE_BYTES = 1_000_000
Location = Sequence[str | int]


class _StudyLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            # PyYAML would keep the last value and say nothing.
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_study(path: Path) -> Study:
    document, root = _parse(path)
    single = "experiments" not in document
    for key in document:
        if key not in (keys := [name for name in Experiment.model_fields | Study.model_fields if name != "spaces"]):
            misplaced = f"`{key}` is an option of a resampling, as in `resampling: [{{name: holdout, {key}: ...}}]`."
            reason = misplaced if key in ResamplingSpec.known_keys() else unknown_choice("key", key, keys)
            raise OvertuneError(f"{path}, line {_line(root, [key])}: {reason}")
    # Top-level settings are the defaults of every experiment.
    shared = {key: value for key, value in document.items() if key not in Study.model_fields}
    blocks = [{"name": "main"}] if single else document["experiments"]
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        raise OvertuneError(f"{path}: `experiments` must be a list of blocks, each starting `- name: ...`.")
    named = {key: document[key] for key in ("name", "baseline") if key in document}
    try:
        study = Study.model_validate(
            {**named, "experiments": [shared | block for block in blocks]}, context={"folder": path.parent}
        )
    except ValidationError as invalid:
        messages = []
        for error in invalid.errors():
            location = tuple("space" if step == "spaces" else step for step in error["loc"])
            if len(location) > 2 and (single or location[2] in shared.keys() - blocks[int(location[1])].keys()):
                location = location[2:]
            elif single and location[:1] == ("experiments",):
                location = ()
            key = f"{_dotted(location)}: " if location else ""
            messages.append(f"{path}, line {_line(root, location)}: {key}{reason_of(error)}")
        raise OvertuneError("\n".join(dict.fromkeys(messages))) from None
    return study.replace_datasets(lambda dataset: _pinned(dataset, path))


def _parse(path: Path) -> tuple[dict[str, Any], yaml.Node]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise OvertuneError(f"{path} is over 1 MB, so it is not a study file.")
        loader = _StudyLoader(path.read_bytes())
        root = loader.get_single_node()
        document = root and loader.construct_document(root)
    except OSError as error:
        raise OvertuneError(f"Cannot read the study file {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise OvertuneError(f"{path}, line {line}: not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise OvertuneError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if root is None or not isinstance(document, dict):
        raise OvertuneError(f"{path} must hold keys and values, at least `name` and `datasets`.")
    return document, root


def _pinned(dataset: DatasetSpec, study_path: Path) -> list[DatasetSpec]:
    """Identify a dataset's files by their content. A YAHPO scenario without an `instance` gives all its tasks."""
    folder = study_path.parent
    try:
        if dataset.yahpo:
            files = dataset.surrogate or surrogate_files(folder / Path(dataset.path or "").expanduser(), dataset.yahpo)
            changes = ({"instance": one, "surrogate": files} for one in chosen_instances(files, dataset.instance))
            return [dataset.model_copy(update=change | {"path": None}) for change in changes]
        if dataset.path:
            return [dataset.model_copy(update=pin_path(folder, dataset.path) | {"reader_version": READER_VERSION})]
    except ValueError as error:
        raise OvertuneError(f"{study_path}: datasets: {'yahpo' if dataset.yahpo else 'path'}: {error}") from None
    return [dataset]


def _line(node: yaml.Node, location: Location) -> int:
    line = node.start_mark.line
    for step in location:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == step:
                    node, line = value, key.start_mark.line
    return int(line) + 1


def _dotted(location: Location) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location).lstrip(".")

"""Opens a model's skops file, and brings what an earlier release or an earlier scikit-learn wrote up to date."""

import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import skops.io
from sklearn.ensemble._forest import BaseForest
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.tree._tree import NODE_DTYPE

from overtune_runner.core.types import Array

# Format 1 names our estimators by the module that held them then.
MOVED_SINCE_FORMAT_1 = (b'"overtune_runner.tuning.kernels"', b'"overtune.tune.kernels"')
# From scikit-learn 1.10 on, a tree can split on categories. These say that it does not.
NO_CATEGORIES = dict.fromkeys(("categorical_features", "is_categorical_", "_preprocessor", "_categorical_encoder"))
LEAF, NUMERIC_SPLIT = -1, 0


def load_content(file: Path, trusted: list[str]) -> Any:
    with zipfile.ZipFile(file) as stored:
        parts = {name: stored.read(name) for name in stored.namelist()}
    schema = json.loads(parts["schema.json"].replace(*MOVED_SINCE_FORMAT_1))
    for tree in list(_objects(schema, "Tree")):
        if len(tree["__reduce__"]["args"]["content"]) == 3:
            _add_categories(tree, parts)
    with zipfile.ZipFile(upgraded := io.BytesIO(), "w") as current:
        for name, part in (parts | {"schema.json": json.dumps(schema).encode()}).items():
            current.writestr(name, part)
    # The tests hold every learner of each earlier release to its predictions.
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        content = skops.io.loads(upgraded.getvalue(), trusted=trusted)
    for *_, learner in content.get("members", []):
        for estimator in (learner, *learner.estimators_) if isinstance(learner, BaseForest) else ():
            vars(estimator).update(NO_CATEGORIES | vars(estimator))
    return content


def _objects(node: Any, class_name: str) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict) and node.get("__class__") == class_name:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _objects(child, class_name)


def _add_categories(tree: dict[str, Any], parts: dict[str, bytes]) -> None:
    """Give a tree of scikit-learn 1.9 the further fields of its nodes, and a count of categories for each feature."""
    arguments, name = tree["__reduce__"]["args"]["content"], tree["content"]["content"]["nodes"]["file"]
    old = np.load(io.BytesIO(parts[name]))
    nodes = np.zeros(len(old), NODE_DTYPE)
    for field in old.dtype.names:
        nodes[field] = old[field]
    nodes["split_kind"] = np.where(old["left_child"] < 0, LEAF, NUMERIC_SPLIT)
    parts[name], parts[f"categories-{name}"] = _saved(nodes), _saved(np.full(int(arguments[0]["content"]), -1))
    arguments.append(arguments[1] | {"file": f"categories-{name}", "__id__": None})


def _saved(array: Array) -> bytes:
    np.save(content := io.BytesIO(), array)
    return content.getvalue()

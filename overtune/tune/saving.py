"""A tuned model's folder. The model is a skops file, so opening it runs none of the file's own code."""

import json
import zipfile
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

import polars as pl
import skops.io

from overtune.tune.blending import Decision
from overtune.tune.fitting import Blend, Member
from overtune.tune.model import Model
from overtune.tune.schema import Schema
from overtune.tune.settings import MODEL_FILE, REPORT_FILE
from overtune.tune.targets import TargetScale
from overtune.tune.upgrading import load_content
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.scoring import Costs
from overtune_runner.core.versions import library_versions
from overtune_runner.data.cell_types import Spelling

FORMAT = 3
# What our models hold beyond the types that skops trusts. A stored model names these by their modules.
TRUSTED = [
    "numpy.dtype",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.model_selection._split.KFold",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
    "overtune.tune.kernels.BatchedSVR",
    "overtune.tune.kernels.KernelLeastSquares",
    "overtune.tune.kernels.SoftMargin",
]


@dataclass(frozen=True)
class Goal:
    """What a model was tuned for, which is what it takes to score it."""

    target: str
    metric: str
    costs: Costs | None


@dataclass(frozen=True)
class SavedModel:
    model: Model
    classes: list[str]
    # Columns that `predict` copies to its output, so that predictions can be matched to their rows.
    identifiers: list[str]
    # Models of formats 1 and 2 do not have this.
    goal: Goal | None = None

    @property
    def labels(self) -> pl.Series:
        """The classes as predictions give them: as whole numbers if they all are, and otherwise as text."""
        texts = pl.Series(self.classes, dtype=pl.String)
        return whole if (whole := texts.cast(pl.Int64, strict=False)).cast(pl.String).equals(texts) else texts


def save_model(folder: Path, saved: SavedModel, report: dict[str, Any]) -> None:
    model, schema = saved.model, asdict(saved.model.schema)
    # Only plain containers are stored, so that overtune's own classes are free to change.
    content = {
        "format": FORMAT,
        "versions": library_versions(),
        "classes": saved.classes,
        "identifiers": saved.identifiers,
        "spelling": json.dumps(schema.pop("spelling")),
        "schema": json.dumps(schema),
        "features": model.fitted.features,
        "members": [[member.weight, member.features, member.learner] for member in model.fitted.members],
        "decision": [model.decision.frequencies, model.decision.utilities],
        "target": list(astuple(model.fitted.target)),
        "goal": json.dumps(saved.goal and asdict(saved.goal)),
    }
    (folder / MODEL_FILE).write_bytes(skops.io.dumps(content, compression=zipfile.ZIP_DEFLATED, compresslevel=1))
    (folder / REPORT_FILE).write_bytes(json.dumps(report, indent=1).encode() + b"\n")


def load_model(folder: Path) -> SavedModel:
    if not (file := folder / MODEL_FILE).is_file():
        raise OvertuneError(f"{folder} holds no {MODEL_FILE}. `overtune tune DATA --out {folder}` writes one.")
    try:
        content = load_content(file, TRUSTED)
        if content["format"] > FORMAT:
            raise OvertuneError(f"{file} was written by a later release. Upgrade overtune.")
        spelling = Spelling(**json.loads(content["spelling"])) if "spelling" in content else None
        schema, classes = Schema(**json.loads(content["schema"]), spelling=spelling), content["classes"]
        members, decision = [Member(*member) for member in content["members"]], Decision(*content["decision"])
        blend = Blend(len(classes), content["features"], members, TargetScale(*content["target"]))
        goal = json.loads(content.get("goal", "null"))
        return SavedModel(Model(schema, blend, decision), classes, content["identifiers"], goal and Goal(**goal))
    except (zipfile.BadZipFile, OSError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise OvertuneError(
            f"{file} is damaged, or is not a model that overtune wrote: {str(error).splitlines()[0]}"
        ) from None

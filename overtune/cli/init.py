"""`overtune init`."""

import json
import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from overtune.cli.terminal import print_out
from overtune_runner.core.errors import OvertuneError

STARTER = """\
# An overtune study. Only `name` and `datasets` are required.
name: {name}

datasets:
  - {dataset}
  # - {{path: my-data.csv, target: my-column}}   # CSV, TSV, xlsx, Parquet or ARFF, relative to this file
  # - 31                                       # an OpenML id

# random is the control: it overfits by chance alone. Also: tpe, bo-gp, evolution, hyperband and more.
optimizers: [random, bo]

# How each trial is validated. Try adding {{name: cv, folds: 5}} or {{name: holdout, reshuffle: true}}.
resampling: [holdout]

# metric: roc_auc   # the default is accuracy, or rmse for regression

repetitions: 5   # searches per optimizer, each on a fresh split. More of them narrow the intervals
iterations: 50   # trials per search
"""


def init(
    file: Annotated[Path, typer.Argument(metavar="[FILE]", help="The study file to write.")] = Path("study.yaml"),
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="Study this file, not a bundled dataset.")] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="The file's column to predict.")] = None,
) -> None:
    if (data is None) != (target is None):
        raise OvertuneError("--data and --target go together.")
    # A JSON string is also a valid YAML string, whatever it contains.
    path = data and json.dumps(os.path.relpath(data, file.parent), ensure_ascii=False)
    dataset = (
        f"{{path: {path}, target: {json.dumps(target, ensure_ascii=False)}}}" if data else "{builtin: breast_cancer}"
    )
    name = f"{data.stem[:60]}-{target}" if data else file.stem
    try:
        with file.open("x", encoding="utf-8") as study:
            study.write(STARTER.format(name=json.dumps(name[:100], ensure_ascii=False), dataset=dataset))
    except OSError as error:
        raise OvertuneError(f"Cannot write {file}: {error.strerror}. Give another name.") from None
    print_out(f"Wrote {file}. Run it with: overtune run {shlex.quote(str(file))}")

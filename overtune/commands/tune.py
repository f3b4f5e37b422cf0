"""`overtune tune`."""

import json
import shlex
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from time import monotonic

from rich.progress import Progress

from overtune.commands.data_options import in_option_words
from overtune.commands.outputs import Output
from overtune.commands.terminal import err, say, tell
from overtune_runner.data.columns import folded, levels_of, values_of
from overtune_runner.data.files import read_columns
from overtune_runner.data.labels import labelled
from overtune_runner.errors import OvertuneError
from overtune_runner.metrics import METRICS
from overtune_runner.scoring import Costs
from overtune_runner.study.spec import DatasetSpec
from overtune_runner.tuning.model_files import MODEL_FILE, REPORT_FILE
from overtune_runner.tuning.settings import Settings


def tune_file(spec: DatasetSpec, settings: Settings, out: Path | None, as_json: bool, started: float) -> None:
    path = Path(spec.path or "")
    out = out or _unused_folder(path.stem)
    output = Output(out, "model", f"a model for the target {folded(spec.target or '')!r}")
    output.check([MODEL_FILE, REPORT_FILE])
    if spec.task is None and settings.metric:
        spec = spec.model_copy(
            update={"task": "regression" if METRICS[settings.metric].for_regression else "classification"}
        )
    with in_option_words(path):
        columns = read_columns(spec)
        features, labels, task = labelled(columns.frame, columns.target or "", spec.task, columns.notes)
        columns = replace(columns, frame=features)
        # Only now, so that a mistake in the file is named without waiting for scikit-learn.
        from overtune.commands.tune_wording import describe_problem, describe_result
        from overtune_runner.tuning.problem import pose
        from overtune_runner.tuning.saving import SavedModel, save_model
        from overtune_runner.tuning.tuner import tune

        problem = pose(columns, values_of(labels), [] if task == "regression" else levels_of(labels), settings)
        # The rows are now held as a matrix.
        features = features.clear()
        columns = replace(columns, frame=features)
        describe_problem(str(path), columns, problem)
        with Progress(console=err, transient=True, disable=not err.is_terminal) as bar:
            line = bar.add_task("Tuning", total=None)

            def on_trial(trials: int) -> None:
                done = max(trials / settings.most_trials, (monotonic() - started) / settings.most_seconds)
                bar.update(line, total=1.05, completed=done)

            model, report = tune(problem, settings, started, on_trial)
    saved = SavedModel(model, problem.classes, [*columns.identifiers, *filter(None, [columns.group])])
    with output.written() as folder:
        save_model(folder, saved, asdict(report))
    if as_json:
        print(json.dumps(asdict(report) | {"model": str(out)}))
    else:
        say(describe_result(report))
    tell(f"Saved the model. To apply it: overtune predict {shlex.quote(str(out))} NEW_DATA --out predictions.csv")


def parse_costs(entries: list[str]) -> Costs:
    costs: dict[str, dict[str, float]] = {}
    for entry in entries:
        try:
            true, called, cost = entry.split(",")
            if not 0 <= float(cost) < float("inf"):
                raise ValueError
        except ValueError:
            raise OvertuneError(f"--cost takes TRUE,PREDICTED,COST, such as fraud,fine,20, got {entry!r}.") from None
        costs.setdefault(true.strip(), {})[called.strip()] = float(cost)
    return costs


def _unused_folder(stem: str) -> Path:
    """So that no earlier model is lost to a default."""
    names = (Path(f"{stem}-model{f'-{n}' * (n > 1)}") for n in count(1))
    return next(name for name in names if not name.exists())

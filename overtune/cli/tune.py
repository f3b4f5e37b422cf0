"""`overtune tune`."""

import json
import shlex
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Annotated, Any

import typer
from rich.progress import Progress

from overtune.cli import flags
from overtune.cli.data_options import DataFile, from_flags, naming_file, reads_a_table
from overtune.cli.outputs import Output
from overtune.cli.terminal import err, print_err, print_out
from overtune.tune.settings import MODEL_FILE, PAGE_FILE, REPORT_FILE, Settings
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.metrics import METRICS, metric_named
from overtune_runner.core.scoring import Costs
from overtune_runner.data.columns import levels_of, normalize_name, values_of
from overtune_runner.data.labels import split_target
from overtune_runner.data.sources import read_columns
from overtune_runner.study.dataset_spec import DatasetSpec


def _columns_option(text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=f"{text} May be repeated.")


@reads_a_table
def tune(
    context: typer.Context,
    data: DataFile,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    metric: Annotated[str | None, typer.Option(help="The metric to tune for. [default: chosen by the target]")] = None,
    positive: Annotated[str | None, typer.Option(metavar="CLASS", help="The positive class. [default: rarer]")] = None,
    cost: Annotated[
        list[str] | None, typer.Option(metavar="TRUE,PREDICTED,COST", help="What a mistake costs, if not 1.")
    ] = None,
    drop: Annotated[list[str] | None, _columns_option("Leave this column out.")] = None,
    keep: Annotated[list[str] | None, _columns_option("Use this column, though it looks like an identifier.")] = None,
    categorical: Annotated[list[str] | None, _columns_option("Read this column's values as categories.")] = None,
    numeric: Annotated[list[str] | None, _columns_option("Read this column as numbers, despite leading zeros.")] = None,
    group: Annotated[str | None, typer.Option(metavar="COLUMN", help="Validate on groups unseen in training.")] = None,
    time: Annotated[str | None, typer.Option(metavar="COLUMN", help="Validate on rows later than training's.")] = None,
    independent: Annotated[
        bool, typer.Option("--independent", help="Do not look for copies, entities or an order in time.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="The most threads to use. [default: all usable cores]")
    ] = None,
    iterations: Annotated[
        int | None, typer.Option(help="Number of trials. [default: 20, or 10 on a large table, within 10 minutes]")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="Wall-clock limit, including reading and refitting.")] = None,
    task: Annotated[str | None, typer.Option(help="Choose classification or regression, if it is ambiguous.")] = None,
    class_case: Annotated[
        str | None, typer.Option(metavar="keep|merge", help="What to do with classes such as Yes and yes.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed for the splits, the search and the learners.")] = 0,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where to save. [default: a new folder]")] = None,
    as_json: flags.Json = False,
) -> None:
    started, spec = monotonic(), from_flags(context, DatasetSpec, path=str(data))
    metric = (metric_named(metric) or metric) if metric else "cost" if cost else None
    _tune_file(
        spec,
        Settings(metric, parse_costs(cost or []), positive, iterations, minutes, seed, independent, jobs),
        out,
        as_json,
        started,
    )


def _tune_file(spec: DatasetSpec, settings: Settings, out: Path | None, as_json: bool, started: float) -> None:
    path = Path(spec.path or "")
    out = out or _unused_folder(path.stem)
    output = Output(out, "model", f"a model for the target {normalize_name(spec.target or '')!r}")
    output.check([MODEL_FILE, PAGE_FILE, REPORT_FILE])
    if spec.task is None and settings.metric:
        spec = spec.model_copy(
            update={"task": "regression" if METRICS[settings.metric].for_regression else "classification"}
        )
    with naming_file(path):
        columns = read_columns(spec)
        features, labels, task = split_target(columns.frame, columns.target or "", spec.task, columns.notes)
        columns = replace(columns, frame=features)
        # These imports come late, so that a mistake in the file is reported without waiting for scikit-learn.
        from overtune.cli.tune_wording import describe_problem, describe_result
        from overtune.tune.page import model_page
        from overtune.tune.problem import prepare_problem
        from overtune.tune.saving import Goal, SavedModel, save_model
        from overtune.tune.tuner import tune_model

        problem = prepare_problem(
            columns, values_of(labels), [] if task == "regression" else levels_of(labels), settings
        )
        # The problem holds the rows as a matrix, so the frame's memory can be freed.
        features = features.clear()
        columns = replace(columns, frame=features, left_out=features)
        describe_problem(str(path), columns, problem)
        with Progress(console=err, transient=True, disable=not err.is_terminal) as bar:
            line = bar.add_task("Tuning", total=None)
            tuning = tune_model(problem, settings, started, lambda done: bar.update(line, total=1.05, completed=done))
    report, goal = tuning.report, Goal(columns.target or "", problem.metric, settings.costs or None)
    entities = (found.column for found in problem.dependence if found.column in problem.dropped)
    saved = SavedModel(
        tuning.model, problem.classes, [*columns.identifiers, *filter(None, [columns.group, *entities])], goal
    )
    with output.written() as folder:
        save_model(folder, saved, asdict(report))
        (folder / PAGE_FILE).write_text(model_page(tuning, problem, goal.target), encoding="utf-8")
    if as_json:
        print(json.dumps(asdict(report) | {"model": str(out)}))
    else:
        print_out(describe_result(report))
    print_err(
        f"Saved the model, with its report in {out / PAGE_FILE}. To apply it: overtune predict "
        f"{shlex.quote(str(out))} NEW_DATA --out predictions.csv"
    )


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
    """Return a folder name that is not taken, so that the default never overwrites an earlier model."""
    names = (Path(f"{stem}-model{f'-{n}' * (n > 1)}") for n in count(1))
    return next(name for name in names if not name.exists())

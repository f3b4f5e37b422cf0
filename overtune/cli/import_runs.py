"""`overtune import`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import polars as pl
import typer

from overtune.auditing.importing_runs import Source, check_name_is_free, store_runs
from overtune.auditing.run_tables import Layout, read_runs
from overtune.cli import flags
from overtune.cli.build import build_and_report
from overtune.cli.data_options import from_flags, naming_file, reads_a_table
from overtune.cli.findings import print_findings
from overtune.cli.terminal import print_err, print_out
from overtune_runner.core.ids import digest, file_hash
from overtune_runner.core.metrics import UNKNOWN_METRIC, metric_named
from overtune_runner.storage.store import Store
from overtune_runner.study.table_options import ReadOptions
from overtune_warehouse.output.wording import count, higher_is_better, listed, metric_title


def _column(text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=text)


@reads_a_table
def import_runs(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, xlsx or Parquet file with one row per trial.")],
    val: Annotated[str, _column("The validation score.")],
    test: Annotated[str | None, _column("The test score.")] = None,
    refit_test: Annotated[str | None, _column("A second test score, after a refit on all rows.")] = None,
    run: Annotated[list[str] | None, _column("The run's name.")] = None,
    dataset: Annotated[list[str] | None, _column("The dataset.")] = None,
    optimizer: Annotated[list[str] | None, _column("The optimizer.")] = None,
    repetition: Annotated[
        list[str] | None, _column("What runs on the same split share. Add the outer fold as a second one.")
    ] = None,
    resampling: Annotated[list[str] | None, _column("The resampling.")] = None,
    space: Annotated[list[str] | None, _column("The search space or learner.")] = None,
    iteration: Annotated[str | None, _column("The order of a run's trials.")] = None,
    fidelity: Annotated[str | None, _column("The trial's budget, such as its epochs.")] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME|COLUMN", help="What the scores measure, or the column that says so.")
    ] = None,
    direction: Annotated[
        Literal["minimize", "maximize"] | None,
        typer.Option(case_sensitive=False, help="Whether the searches minimized or maximized the table's scores."),
    ] = None,
    test_share: Annotated[
        float,
        typer.Option(min=0, max=0.9, help="The share of a dataset's rows that a run tests on, or 0 for a surrogate."),
    ] = 0.33,
    name: Annotated[str | None, typer.Option(metavar="STUDY", help="The study's name. [default: the file's]")] = None,
    location: flags.Store = flags.DEFAULT_STORE,
    replace: flags.Replace = False,
) -> None:
    known = metric and metric_named(metric)
    labels = {"run": run, "dataset": dataset, "optimizer": optimizer, "repetition": repetition}
    labels |= {"resampling": resampling, "space": space, "metric": [metric] if metric and not known else None}
    numbers = {"val": val, "test": test, "refit_test": refit_test, "iteration": iteration, "fidelity": fidelity}
    if refit_test and not test:
        raise typer.BadParameter("a table with one test score gives it as --test.", param_hint="--refit-test")
    layout = Layout(
        {role: names for role, names in labels.items() if names},
        {role: column for role, column in numbers.items() if column},
        from_flags(context, ReadOptions),
    )
    store = Store(location)
    with naming_file(file):
        table = read_runs(file, layout)
        content = digest(file_hash(file), repr(layout), metric, direction, test_share)
        study, path_hash = (name or file.stem)[:100], digest(str(file.resolve()))
        source = Source(study, file.stem, path_hash, content, val, known or None, direction, test_share)
        check_name_is_free(store, source, replace)
        runs = store_runs(store, table, source)
    print_err(_summary(study, runs, table.notes, is_paired=bool(repetition)))
    # The build needs the memory.
    del table
    build_and_report(store)
    if test:
        print_findings(store, study)
    else:
        print_out("Without --test there are no findings. `overtune sql` and the app's page One run show the trials.")


def _summary(study: str, runs: pl.DataFrame, notes: list[str], is_paired: bool) -> str:
    sizes = [count(runs[role].n_unique(), role) for role in ("dataset", "optimizer", "resampling", "repetition")]
    scales = runs.select("stored_metric", "direction", "offset").unique(maintain_order=True).rows()
    read_as = [_reading(*scale) for scale in scales]
    unpaired = ["paired the runs by the order of their names, as --repetition is not given"]
    notes = [
        *notes,
        f"read the scores as {listed(read_as)}",
        *unpaired * (not is_paired and runs["repetition"].n_unique() > 1),
    ]
    return (
        f"Imported {count(len(runs), 'run')} of {count(int(runs['trials'].sum()), 'trial')} as the study {study!r}: "
        f"{listed(sizes)}; {'; '.join(notes)}."
    )


def _reading(metric: str, direction: str, offset: float) -> str:
    title = "they are" if metric == UNKNOWN_METRIC else metric_title(metric)
    is_reversed = metric != UNKNOWN_METRIC and (direction == "minimize") == higher_is_better(metric)
    form = ("1 minus " if direction == "minimize" and not offset else "minus ") * is_reversed
    return f"{form}{title} ({'lower' if direction == 'minimize' else 'higher'} is better)"

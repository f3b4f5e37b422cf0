"""The command line. Each command imports what it needs, so that `--help` answers at once."""

import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from overtune import own_data_cli
from overtune.cluster import cli as cluster
from overtune.options import (
    DEFAULT_STORE,
    EXIT_BAD_INPUT,
    EXIT_INCOMPLETE,
    EXIT_UNAVAILABLE,
    JobsOption,
    RepetitionsOption,
    ReplaceOption,
    StoreOption,
    StudyArgument,
    StudyNameOption,
)
from overtune_runner.errors import OvertuneError, UnavailableError

app = typer.Typer(
    help="Measure how far hyperparameter tuning overfits its validation score.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


class Layout(StrEnum):
    store = "store"
    smac = "smac"


@app.command()
def init(
    file: Annotated[Path, typer.Argument(metavar="[FILE]")] = Path("study.yaml"),
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="Your data, instead of a bundled dataset.")] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="Its column to predict.")] = None,
) -> None:
    """Write a commented starter study."""
    from overtune.commands.init import write_starter

    write_starter(file, data, target)


@app.command()
def run(
    study: StudyArgument,
    store: StoreOption = DEFAULT_STORE,
    jobs: JobsOption = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Run part I of N of a staged study: offline, no build.")
    ] = None,
    repetitions: RepetitionsOption = None,
    replace: ReplaceOption = False,
    retry: Annotated[
        bool, typer.Option("--retry-failed", help="Also repeat the runs that have failed trials.")
    ] = False,
) -> None:
    """Run what is missing, build, and print the findings."""
    from overtune.commands.run import run_shard, run_study

    if shard:
        complete = run_shard(study, store, repetitions, jobs, shard, retry)
    else:
        complete = run_study(study, store, repetitions, jobs, replace, retry)
    raise typer.Exit(0 if complete else EXIT_INCOMPLETE)


@app.command()
def plan(
    study: StudyArgument,
    store: StoreOption = DEFAULT_STORE,
    repetitions: RepetitionsOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the totals as JSON.")] = False,
) -> None:
    """Count runs, fits, shards, core-hours and store size."""
    from overtune.commands.plan import show_plan

    show_plan(study, store, repetitions, as_json)


@app.command()
def stage(
    study: StudyArgument,
    store: StoreOption = DEFAULT_STORE,
    repetitions: RepetitionsOption = None,
    replace: ReplaceOption = False,
) -> None:
    """Check the study, and put its datasets into the store."""
    from overtune.commands.run import stage_only

    stage_only(study, store, repetitions, replace)


@app.command()
def status(
    study: StudyArgument,
    store: StoreOption = DEFAULT_STORE,
    repetitions: RepetitionsOption = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with code 3 unless every run is done.")] = False,
) -> None:
    """Show which runs are done, failed and missing."""
    from overtune.commands.status import show_status

    if not show_status(study, store, repetitions) and check:
        raise typer.Exit(EXIT_INCOMPLETE)


@app.command()
def build(store: StoreOption = DEFAULT_STORE) -> None:
    """Bring the store's warehouse.duckdb up to date."""
    from overtune.commands.build import build_and_tell
    from overtune_runner.store import Store

    build_and_tell(Store(store))


@app.command()
def analyze(
    store: StoreOption = DEFAULT_STORE,
    study: StudyNameOption = None,
    jobs: JobsOption = None,
    nested: Annotated[
        int | None,
        typer.Option(min=2, max=20, metavar="K", help="Also repeat each search in K outer folds, at K times its cost."),
    ] = None,
    repetitions: RepetitionsOption = None,
    only: Annotated[
        Literal["rules", "explanations"] | None, typer.Option(help="Rules come with the estimators.")
    ] = None,
    trust_plugins: Annotated[bool, typer.Option("--trust-plugins", help="Run the store's plug-in code.")] = False,
) -> None:
    """Apply the selection rules and estimators to the stored runs, explain the parameters, and build."""
    from overtune.commands.analyze import analyze_store

    raise typer.Exit(
        0 if analyze_store(store, study, jobs, nested, repetitions, trust_plugins, only) else EXIT_INCOMPLETE
    )


@app.command()
def sql(
    query: str,
    store: StoreOption = DEFAULT_STORE,
    output: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.table,
) -> None:
    """Query the warehouse."""
    from overtune.commands.sql import print_query

    print_query(query, store, output)


@app.command("app")
def serve_app(
    store: StoreOption = DEFAULT_STORE,
    demo: Annotated[bool, typer.Option("--demo", help="Show the results that ship with overtune.")] = False,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8501,
    address: Annotated[str, typer.Option(help="The app has no login, so widen this with care.")] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open a browser, when run from a terminal.")] = True,
) -> None:
    """Browse the findings."""
    from overtune.commands.app import serve

    serve(store, demo, address, port, browser)


@app.command()
def report(
    store: StoreOption = DEFAULT_STORE,
    study: StudyNameOption = None,
    out: Annotated[Path, typer.Option(metavar="DIR")] = Path("report"),
) -> None:
    """Write the findings as one HTML file, and the tables as CSV and LaTeX."""
    from overtune.commands.publish import write_report

    write_report(store, study, out)


@app.command()
def export(
    store: StoreOption = DEFAULT_STORE,
    study: StudyNameOption = None,
    out: Annotated[Path, typer.Option(metavar="DIR")] = Path("export"),
    layout: Annotated[
        Layout, typer.Option("--format", help="smac gives one of SMAC's folders per run.")
    ] = Layout.store,
) -> None:
    """Write a study's compact results, with its settings and versions, for publishing."""
    from overtune.commands.publish import write_export

    write_export(store, study, out, as_smac=layout == Layout.smac)


@app.command()
def experience(
    store: StoreOption = DEFAULT_STORE, out: Annotated[Path, typer.Option(metavar="FILE")] = Path("experience.json")
) -> None:
    """Sum up a store's searches, for optimizers that learn from other datasets."""
    from overtune.commands.publish import write_experience

    write_experience(store, out)


app.add_typer(own_data_cli.app)
app.add_typer(cluster.app, name="cluster")


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        app(prog_name="overtune")
    except OvertuneError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(EXIT_UNAVAILABLE if isinstance(error, UnavailableError) else EXIT_BAD_INPUT)

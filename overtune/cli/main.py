"""Starts a command. Only that command's module is imported, so that `--help` and light commands answer at once."""

import signal
import sys
from contextvars import copy_context
from keyword import iskeyword
from pkgutil import resolve_name
from typing import Any

import typer

from overtune.cli import cluster, flags
from overtune.cli.cause import leave_cause
from overtune_runner.core.errors import OvertuneError, UnavailableError

# Each command's module, and its help text. The function has the command's name, or the module's if that is a keyword.
COMMANDS = {
    "init": ("init", "Write a commented study file to start from."),
    "run": ("run", "Run the searches that a study lacks, build the warehouse and print the findings."),
    "plan": ("plan", "Count a study's runs, fits and shards, and estimate its cost."),
    "stage": ("run", "Check a study, and put its datasets into the store."),
    "status": ("status", "Show which of a study's runs are done, failed and missing."),
    "build": ("build", "Bring the store's warehouse up to date."),
    "analyze": ("analyze", "Apply the selection rules and estimators to stored runs, and explain their parameters."),
    "sql": ("sql", "Query the warehouse."),
    "app": ("app", "Browse the findings in a web browser."),
    "report": ("publish", "Write the findings as one HTML file, with figures and tables for a paper."),
    "export": ("publish", "Write a study's compact results, with its settings and versions, for publishing."),
    "publish": ("publish", "Put a study's report and export into its store, and print its findings and gaps."),
    "experience": ("publish", "Summarize a store's searches, for optimizers that learn from other datasets."),
    "tune": ("tune", "Tune a model for use, and say how good it really is."),
    "predict": ("predict", "Apply a tuned model to new rows, and score it if they have the target."),
    "audit": ("audit", "Say how much of another tool's best score is luck."),
    "import": ("import_runs", "Turn a table of many runs from any tool into a study."),
}


def function_of(command: str) -> Any:
    module = COMMANDS[command][0]
    return resolve_name(f"{__package__}.{module}:{module if iskeyword(command) else command}")


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    program = typer.Typer(
        help="Measure how far hyperparameter tuning overfits its validation score.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name, (_, text) in COMMANDS.items():
        function = function_of(name) if name in sys.argv[1:3] else lambda: None
        program.command(name, help=text)(function)
    program.add_typer(cluster.app, name="cluster")
    try:
        copy_context().run(program, prog_name="overtune")
    except OvertuneError as error:
        print(f"Error: {error}", file=sys.stderr)
        leave_cause(str(error))
        sys.exit(flags.EXIT_UNAVAILABLE if isinstance(error, UnavailableError) else flags.EXIT_BAD_INPUT)
    except Exception as error:
        leave_cause(f"{type(error).__name__}: {error}")
        raise

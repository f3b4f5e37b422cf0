"""The `overtune cluster` commands."""

from pathlib import Path
from typing import Annotated

import typer

from overtune.cli import flags
from overtune.cli.terminal import print_out, print_table

app = typer.Typer(
    help="Run studies on Kubernetes. With ARGO_SERVER set, workflows go through Argo Server.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Namespace = Annotated[str, typer.Option("--namespace", "-n", help="The Kubernetes namespace that overtune runs in.")]
Bucket = Annotated[str | None, typer.Option(metavar="s3://...", help="The store to use. [default: the cluster's]")]
WorkflowName = Annotated[str | None, typer.Argument(metavar="[WORKFLOW]", help="A workflow's name. [default: latest]")]


@app.command()
def check(namespace: Namespace = "overtune", store: Bucket = None) -> None:
    """Say what the cluster lacks, and how to fix it."""
    from overtune.cluster.checks import check_cluster

    raise typer.Exit(0 if check_cluster(namespace, store, print_out) else flags.EXIT_INCOMPLETE)


@app.command()
def submit(
    study: flags.Study,
    namespace: Namespace = "overtune",
    store: Bucket = None,
    image: Annotated[str | None, typer.Option(help="The container image. [default: the cluster's]")] = None,
    repetitions: flags.Repetitions = None,
    parallelism: Annotated[int | None, typer.Option(min=1, help="The most pods to run at once. [default: 20]")] = None,
    workflow: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Your edited copy of argo/full_study.yaml.")
    ] = None,
) -> None:
    """Upload a study with its local data, and start its workflow."""
    from overtune.cluster.submission import submit_study

    overrides: dict[str, object] = {"image": image, "repetitions": repetitions, "parallelism": parallelism}
    for line in submit_study(study, namespace, store, workflow, overrides):
        print_out(line)


@app.command()
def status(workflow: WorkflowName = None, namespace: Namespace = "overtune") -> None:
    """Show a workflow's steps and shards."""
    from overtune.cluster.monitoring import workflow_status

    heading, rows, problems = workflow_status(namespace, workflow)
    print_out(heading)
    if rows:
        print_table(["Step", "State", "Retries"], rows, right=[2])
    for problem in problems:
        print_out(problem)


@app.command()
def logs(
    workflow: WorkflowName = None,
    namespace: Namespace = "overtune",
    tail: Annotated[int, typer.Option(min=1, help="The number of last lines to print for each pod.")] = 50,
) -> None:
    """Print the logs of a workflow's running and failed pods."""
    from overtune.cluster.monitoring import log_lines

    for line in log_lines(namespace, workflow, tail):
        print_out(line)

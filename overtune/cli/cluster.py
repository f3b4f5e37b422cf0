"""The `overtune cluster` commands."""

from pathlib import Path
from typing import Annotated

import typer

from overtune.cli import flags
from overtune.cli.terminal import print_out, print_table
from overtune_runner.core.errors import OvertuneError

app = typer.Typer(
    help="Run studies on Kubernetes. With ARGO_SERVER set, workflows go through Argo Server.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Namespace = Annotated[str, typer.Option("--namespace", "-n", help="The Kubernetes namespace that overtune runs in.")]
Bucket = Annotated[str | None, typer.Option(metavar="s3://...", help="The store to use. [default: the cluster's]")]
WorkflowName = Annotated[str | None, typer.Argument(metavar="[WORKFLOW]", help="A workflow's name. [default: latest]")]
Template = Annotated[
    Path | None,
    typer.Option("--workflow", exists=True, dir_okay=False, help="Your edited copy of argo/full_study.yaml."),
]
Parameters = Annotated[
    list[str] | None,
    typer.Option("--parameter", "-p", metavar="NAME=VALUE", help="A parameter of the workflow, as for `argo submit`."),
]


@app.command()
def check(
    study: Annotated[
        str | None,
        typer.Argument(metavar="[STUDY]", help="The study whose data to look for. [default: the full study]"),
    ] = None,
    namespace: Namespace = "overtune",
    store: Bucket = None,
    parameters: Parameters = None,
    template: Template = None,
    wait: Annotated[int, typer.Option(min=1, metavar="SECONDS", help="How long the trial pod may take.")] = 300,
) -> None:
    """Say what would hang or fail, and how to fix it."""
    from overtune.cluster.checks import Checks
    from overtune.cluster.template import filled_workflow

    values = _by_name(parameters)
    checks = Checks(filled_workflow(template, namespace, values), study, store or values.get("store"), wait, print_out)
    raise typer.Exit(0 if checks.run() else flags.EXIT_INCOMPLETE)


@app.command(hidden=True)
def check_inside(study: flags.Study, location: flags.Store, given: list[str] | None = None) -> None:
    from overtune.cluster.inside import PATIENCE_SECONDS, check_from_inside
    from overtune_runner.storage.store import Store

    check_from_inside(Store(location, PATIENCE_SECONDS), study, given or [])


@app.command()
def upload(study: flags.Study, namespace: Namespace = "overtune", store: Bucket = None) -> None:
    """Put a study's datasets into the bucket from this machine."""
    from overtune.cluster.submission import upload_datasets

    for line in upload_datasets(study, namespace, store):
        print_out(line)


@app.command()
def submit(
    study: flags.Study,
    namespace: Namespace = "overtune",
    store: Bucket = None,
    image: Annotated[str | None, typer.Option(help="The container image. [default: the cluster's]")] = None,
    repetitions: flags.Repetitions = None,
    parallelism: Annotated[int | None, typer.Option(min=1, help="The most pods to run at once. [default: 20]")] = None,
    parameters: Parameters = None,
    template: Template = None,
) -> None:
    """Upload a study with its local data, and start its workflow."""
    from overtune.cluster.submission import submit_study
    from overtune.cluster.template import filled_workflow

    values = _by_name(parameters)
    options = {"image": image, "repetitions": repetitions, "parallelism": parallelism}
    for line in submit_study(
        study, filled_workflow(template, namespace, options | values), store or values.get("store")
    ):
        print_out(line)


@app.command()
def download(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The study's name, if there are several.")
    ] = None,
    namespace: Namespace = "overtune",
    store: Bucket = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write into. [default: NAME]")] = None,
) -> None:
    """Fetch the report and the export that a workflow has left in the bucket."""
    from overtune.cli.outputs import Output
    from overtune.cluster.bucket import open_bucket
    from overtune_runner.storage.published import download_folder, find_published

    with open_bucket(namespace, store) as bucket:
        place = Path(find_published(bucket, name))
        folder = out or Path(place.name)
        with Output(folder, "download", f"the download of {place.name!r}").written() as scratch:
            download_folder(bucket, str(place), scratch)
    print_out(f"Wrote {folder}/report/report.html. `overtune app --store {folder}/export` opens the export.")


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
    tail: Annotated[int, typer.Option(min=1, help="The number of last lines to print for each pod.")] = 200,
) -> None:
    """Print the logs of a workflow's running and failed pods, and of its last step."""
    from overtune.cluster.monitoring import log_lines

    for line in log_lines(namespace, workflow, tail):
        print_out(line)


def _by_name(parameters: list[str] | None) -> dict[str, str]:
    if bare := [text for text in parameters or [] if "=" not in text]:
        raise OvertuneError(f"-p takes NAME=VALUE, such as memory=8Gi, got {bare[0]!r}.")
    return dict(text.partition("=")[::2] for text in parameters or [])

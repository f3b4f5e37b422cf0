"""`overtune cluster submit` and `overtune cluster upload`."""

from collections.abc import Iterator

from overtune.cluster.bucket import open_bucket
from overtune.cluster.kube import NotFoundError, Resource
from overtune.cluster.template import set_parameter
from overtune.cluster.workflows import connect
from overtune_runner.core.errors import OvertuneError, UnavailableError
from overtune_runner.data.sources import is_local
from overtune_runner.data.staging import is_staged, staged_table
from overtune_runner.execution.opening import open_study, upload_study
from overtune_runner.execution.staging import stage_dataset, stage_files
from overtune_runner.study.plan import plan_runs


def submit_study(argument: str, workflow: Resource, location: str | None) -> Iterator[str]:
    """Upload the study and start its workflow, yielding a message after each step."""
    workflows = connect(namespace := workflow["metadata"]["namespace"])
    with open_bucket(namespace, location) as store:
        study = open_study(argument, store, None, staging=True)
        plan_runs(study)
        stage_files(store, study)
        # Only local data is uploaded, since the cluster can download the other datasets itself.
        for dataset in filter(is_local, study.datasets.values()):
            yield f"Uploaded {stage_dataset(store, study, dataset).name}."
        set_parameter(workflow, "study", upload_study(store, study))
        set_parameter(workflow, "store", store.location)
    try:
        name = workflows.create(workflow)["metadata"]["name"]
    except NotFoundError as error:
        raise OvertuneError(f"{error} `overtune cluster check` says what is missing.") from None
    yield f"Submitted {study.name} as {name}. Follow it with: overtune cluster status {name} -n {namespace}"


def upload_datasets(argument: str, namespace: str, location: str | None) -> Iterator[str]:
    """Put each of a study's datasets into the bucket from this machine, yielding a message after each."""
    with open_bucket(namespace, location) as store:
        study = open_study(argument, store, None, staging=True)
        datasets = [dataset for dataset in study.datasets.values() if not dataset.is_benchmark]
        # What this machine has goes first, so that it is in the bucket even if a download then fails.
        lacking = sorted((one for one in datasets if not is_staged(store, one)), key=lambda one: not is_local(one))
        for done, dataset in enumerate(lacking):
            try:
                yield f"Uploaded {staged_table(store, dataset).info.name}."
            except UnavailableError as error:
                left = f"The bucket still lacks {len(lacking) - done} of {len(datasets)}, and the same command resumes."
                raise UnavailableError(f"{error} {left}") from None
        yield f"{store} has every dataset of {study.name}."

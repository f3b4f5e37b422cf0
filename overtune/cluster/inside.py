"""What the trial pod of `overtune cluster check` runs. It needs no library for Kubernetes, as the image has none."""

from collections.abc import Collection

from overtune_runner.core.errors import OvertuneError, UnavailableError
from overtune_runner.data.sources import is_local
from overtune_runner.data.staging import is_staged
from overtune_runner.execution.opening import open_study
from overtune_runner.storage.store import Store
from overtune_runner.study.attachments import Plugin

# Someone is waiting for the cluster commands, so an outage is not ridden out.
PATIENCE_SECONDS = 10
# A failure that starts with this is about the data, and any other is about the pod or its bucket.
NO_DATA = "No way to the data:"


def check_from_inside(store: Store, argument: str, given: Collection[str]) -> None:
    """Check that a pod can write to the bucket, load the plug-ins, and get all datasets but those with `given` keys."""
    store.write("submitted/check", b"")
    study = open_study(argument, store, None)
    for plugin in (file for file in study.files if isinstance(file, Plugin)):
        from overtune_runner.space.plugins import load

        load(plugin, {plugin.sha256: plugin.read(store)}, object)
    datasets = study.datasets
    wanted = (spec for key, spec in datasets.items() if key not in given and (spec.openml or spec.openml_task))
    if lacking := [spec for spec in wanted if not is_staged(store, spec) and not is_local(spec)]:
        from overtune_runner.data.readers.openml_source import check_reachable

        try:
            check_reachable()
        except UnavailableError:
            raise OvertuneError(
                f"{NO_DATA} the pods cannot reach OpenML, and the bucket lacks {len(lacking)} of the "
                f"{len(datasets)} datasets of the study."
            ) from None

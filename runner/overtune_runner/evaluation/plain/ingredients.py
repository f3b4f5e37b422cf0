"""Finds the data and the models that a stored run used, in its store or, for an export, where they came from."""

import hashlib
from pathlib import PurePath
from typing import Any

from overtune_runner.core.errors import OvertuneError
from overtune_runner.data.sources import load_source
from overtune_runner.data.staging import naming_dataset_in_errors
from overtune_runner.data.table import Table
from overtune_runner.space.models import Models
from overtune_runner.storage.store import Store
from overtune_runner.storage.trace import trace_key
from overtune_runner.study.attachments import AttachedFile, Plugin, attached_files
from overtune_runner.study.manifest import read_manifests
from overtune_runner.study.spec import Study


def stored_table(store: Store, header: dict[str, Any]) -> Table:
    """Return the dataset of the run with this header, after checking it against the run's data hash."""
    run_id, dataset = header["run_id"], header["settings"]["dataset"]
    key = f"datasets/{dataset}.parquet"
    if (content := store.read(key)) is not None:
        table, origin = Table.from_parquet(content, f"{store}/{key}"), f"{store}/{key}"
    elif store.version(trace_key(run_id)):
        raise OvertuneError(f"{store}/{key} is missing. `overtune stage STUDY` puts it back.")
    else:
        table = _from_source(store, dataset)
        origin = f"The dataset {table.info.name}, as its source gives it now,"
    if table.info.content_hash != header["data_hash"]:
        raise OvertuneError(f"{origin} is not the data that run {run_id} used.")
    return table


def stored_models(store: Store, header: dict[str, Any], trust_plugins: bool) -> Models:
    settings = header["settings"]
    learners = [one if isinstance(one, str) else Plugin(**one) for one in settings.get("learners", [])]
    space = Plugin(**settings["space"]) if "space" in settings else None
    found = {file.sha256: _find_plugin(store, file) for file in attached_files([learners, space])}
    if found and not trust_plugins:
        key, _ = next(iter(found.values()))
        raise OvertuneError(
            f"This run's models come from {store}/{key}, which is Python code. "
            "If you trust it, pass trust_plugins=True."
        )
    contents = {sha256: content for sha256, (_, content) in found.items()}
    return Models.of(header["metric"], learners, space, contents, settings["results_version"])


def _from_source(store: Store, dataset: str) -> Table:
    spec = next((study.datasets[dataset] for study in _studies(store) if dataset in study.datasets), None)
    if spec is None:
        raise OvertuneError(f"No study in {store} says where the dataset {dataset} comes from.")
    if spec.path:
        raise OvertuneError(
            f"This run used the file {spec.path}, and an export holds no data. "
            "Replay it from the store that the export was made from."
        )
    with naming_dataset_in_errors(spec):
        return load_source(spec)


def _find_plugin(store: Store, file: AttachedFile) -> tuple[str, bytes]:
    """Return a plug-in's key and content. A store keeps it under its hash, and an export under its name."""
    keys = [file.key]
    if not store.version(file.key):
        listed = (own for study in _studies(store) for own in study.files if own.sha256 == file.sha256)
        names = sorted({PurePath(own.path).name for own in listed})
        keys = [key for name in names for key in (name, f"{file.sha256[:8]}/{name}")] or keys
    for key in keys:
        if (content := store.read(key)) and hashlib.sha256(content).hexdigest() == file.sha256:
            return key, content
    raise OvertuneError(f"The plug-in {store}/{keys[0]} is missing, or is not the one that this run used.")


def _studies(store: Store) -> list[Study]:
    return [manifest.study for manifest in read_manifests(store) if manifest.study]

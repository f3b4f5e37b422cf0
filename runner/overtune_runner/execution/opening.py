"""Opens a study from its file or from the store, and finds a store's studies by name."""

import json
from pathlib import Path

from overtune_runner.core.errors import OvertuneError, unknown_choice
from overtune_runner.core.ids import digest
from overtune_runner.storage.store import Store
from overtune_runner.study.dataset_spec import DatasetSpec
from overtune_runner.study.manifest import Manifest, read_manifests
from overtune_runner.study.reading import read_study
from overtune_runner.study.spec import Study

STORED = "stored:"


def open_study(argument: str, store: Store, repetitions: int | None, staging: bool = False) -> Study:
    if argument.startswith(STORED):
        name = argument.removeprefix(STORED)
        if not name.isalnum() or (content := store.read(f"submitted/{name}.json")) is None:
            raise OvertuneError(f"No study was submitted to {store} as {argument}.")
        study = Study.from_stored(json.loads(content))
    else:
        study = expand_suites(read_study(Path(argument)), store, remember=staging)
    return limit_repetitions(study, repetitions)


def expand_suites(study: Study, store: Store, remember: bool) -> Study:
    """Replace each OpenML suite with its datasets or tasks.

    A suite keeps the members with which it was first staged, so that a study cannot change under way.
    """

    def members(spec: DatasetSpec) -> list[DatasetSpec]:
        if not spec.is_suite:
            return [spec]
        key, suite = f"datasets/{spec.key}.json", spec.suite or spec.task_suite or ""
        if (content := store.read(key)) is None:
            from overtune_runner.data.readers.openml_source import fetch_suite

            try:
                content = json.dumps(fetch_suite(suite, of_tasks=bool(spec.task_suite))).encode()
            except OvertuneError as error:
                raise type(error)(f"Suite {suite}: {error}") from None
            if remember:
                store.write(key, content)
        source = "openml_task" if spec.task_suite else "openml"
        return [DatasetSpec(**{source: member}, metric=spec.metric) for member in json.loads(content)]

    return study.replace_datasets(members)


def limit_repetitions(study: Study, repetitions: int | None) -> Study:
    return study.with_repetitions(lambda experiment: repetitions or experiment.repetitions)


def source_of(argument: str) -> str | None:
    return None if argument.startswith(STORED) else digest(str(Path(argument).resolve()))


def upload_study(store: Store, study: Study) -> str:
    """Upload a study and return the `stored:ID` by which pods find it.

    The id is a hash of the content, so an edit cannot affect a running workflow.
    """
    name = digest(study.portable())
    store.write(f"submitted/{name}.json", json.dumps(study.portable()).encode())
    return STORED + name


def pick_studies(store: Store, name: str | None) -> list[Manifest]:
    """Return the store's study of that name, or all of its studies if `name` is None."""
    studies = {manifest.name: manifest for manifest in read_manifests(store)}
    if name is not None and name not in studies:
        raise OvertuneError(f"In {store}: {unknown_choice('study', name, studies)}")
    return list(studies.values()) if name is None else [studies[name]]


def pick_study(store: Store, name: str | None) -> Manifest:
    if len(found := pick_studies(store, name)) > 1:
        names = ", ".join(manifest.name for manifest in found)
        raise OvertuneError(f"{store} holds several studies. Give --study with one of: {names}.")
    return found[0]

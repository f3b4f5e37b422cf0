"""Decides what becomes of a store's results when a study is staged under a name that the store already has."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

from overtune_runner.core.errors import OvertuneError
from overtune_runner.storage.store import Store
from overtune_runner.study.dataset_spec import DatasetSpec
from overtune_runner.study.manifest import Manifest, set_aside, stored_manifest
from overtune_runner.study.plan import plan_runs
from overtune_runner.study.spec import Study


@dataclass(frozen=True)
class Staging:
    """The options with which the user staged a study."""

    # A hash of the study file's path, if it came from a file.
    source: str | None = None
    repetitions: int | None = None
    replace: bool = False


def supersede_stored_study(store: Store, study: Study, staging: Staging, on_note: Callable[[str], None]) -> Study:
    """Check that a study may replace the stored one of its name, and return it as its manifest should list it.

    A limit on repetitions hides none that are already stored or listed.
    """
    earlier, planned = stored_manifest(store, study.name), plan_runs(study)
    stored = {PurePath(key).stem for key in store.versions("traces")}
    listed = set(earlier.runs["run_id"].to_pylist()) if earlier else set()
    if earlier and earlier.is_outdated:
        on_note(
            f"The stored runs of {study.name} come from an earlier release, whose searches differ. "
            f"They are kept as the study {set_aside(store, earlier)!r}, and {study.name} starts afresh."
        )
    elif earlier and (leaving := len((listed & stored if earlier.study else listed) - {run.id for run in planned})):
        if not (staging.replace or _is_an_edit(earlier, study, staging.source)):
            raise OvertuneError(
                f"{store} holds another study named {study.name!r}, and {leaving:,} of its runs would leave the "
                "results. Give this study another `name`, or add --replace."
            )
        on_note(
            f"{study.name} or something that it uses has changed, so {leaving:,} stored runs leave its results. "
            "They stay in the store, and count again if the change is undone."
        )
    if not (limit := staging.repetitions):
        return study
    known = [run for run in planned if run.repetition <= limit or run.id in stored or run.id in listed]
    return study.with_repetitions(lambda e: max(run.repetition for run in known if run.group.experiment.name == e.name))


def _is_an_edit(earlier: Manifest, study: Study, source: str | None) -> bool:
    """Return whether the study comes from the same file, as far as is known, and shares a dataset with `earlier`."""
    if earlier.study is None or (source and earlier.source and source != earlier.source):
        return False
    return bool(set(map(_subject, earlier.study.datasets.values())) & set(map(_subject, study.datasets.values())))


def _subject(dataset: DatasetSpec) -> tuple[str, ...]:
    """Identify a dataset in a way that survives changes to the content of its file or plug-in."""
    if dataset.path:
        return PurePath(dataset.path).name, (dataset.target or "").casefold()
    return (dataset.problem.attribute if dataset.problem else dataset.title,)

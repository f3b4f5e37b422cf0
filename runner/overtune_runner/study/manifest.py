"""A study's manifest in the store: its settings, and which runs currently belong to it."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

import pyarrow as pa

from overtune_runner.core.dataset import DatasetInfo
from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import digest
from overtune_runner.core.versions import RESULTS_VERSION
from overtune_runner.storage import parquet
from overtune_runner.storage.store import Store
from overtune_runner.study.plan import plan_runs
from overtune_runner.study.spec import Study

SCHEMA = pa.schema(
    {
        "run_id": pa.string(),
        "study": pa.string(),
        "experiment": pa.string(),
        "dataset": pa.string(),
        "dataset_key": pa.string(),
        "openml_id": pa.int64(),
        "task": pa.string(),
        "n_rows": pa.int64(),
        "n_features": pa.int32(),
        "n_classes": pa.int32(),
        "optimizer": pa.string(),
        "resampling": pa.string(),
        "metric": pa.string(),
        "repetition": pa.int32(),
    }
)


@dataclass(frozen=True)
class Manifest:
    # The study is None for searches that were imported from another tool.
    study: Study | None
    runs: pa.Table
    results_version: int = RESULTS_VERSION
    # A hash of the study file's path, which tells an edited study from another of the same name.
    source: str | None = None

    @property
    def is_outdated(self) -> bool:
        """Whether its runs are of an earlier results version."""
        return bool(self.study) and self.results_version < RESULTS_VERSION

    @property
    def name(self) -> str:
        return str(self.runs["study"][0].as_py())


def write_manifest(store: Store, study: Study, datasets: dict[str, DatasetInfo], source: str | None = None) -> None:
    titles = _dataset_titles(study, datasets)
    rows = []
    for run in plan_runs(study):
        group = run.group
        key = group.settings["dataset"]
        info = datasets[key]
        rows.append(
            (
                run.id, study.name, group.experiment.name, titles[key], key, group.dataset.openml, info.task,
                info.n_rows or None, len(info.numeric) + len(info.categorical) or None, len(info.classes) or None,
                group.optimizer.title, group.resampling.title, group.metric_for(info.task),
                run.repetition,
            )
        )  # fmt: skip
    table = pa.table(list(map(list, zip(*rows, strict=True))), schema=SCHEMA)
    store_manifest(store, Manifest(study, table, source=source))


def stored_manifest(store: Store, name: str) -> Manifest | None:
    """Return the manifest of the named study, or None if it is missing or damaged."""
    with suppress(parquet.CorruptFileError):
        return _read(store, _key(name))
    return None


def set_aside(store: Store, older: Manifest) -> str:
    """Keep an earlier version's runs as a separate study, never averaged with new ones, and return its name."""
    name = f"{older.name} (results version {older.results_version})"
    runs = older.runs.set_column(SCHEMA.get_field_index("study"), "study", pa.repeat(name, len(older.runs)))
    store_manifest(store, replace(older, runs=runs))
    return name


def store_manifest(store: Store, manifest: Manifest) -> None:
    header = {
        "study": manifest.study and manifest.study.portable(),
        "results_version": manifest.results_version,
        "source": manifest.source,
    }
    store.write(_key(manifest.name), parquet.encode(manifest.runs, header))


def read_manifests(store: Store) -> list[Manifest]:
    keys = [key for key in sorted(store.versions("studies")) if key.endswith(".parquet")]
    try:
        manifests = list(filter(None, (_read(store, key) for key in keys)))
    except parquet.CorruptFileError as error:
        raise OvertuneError(f"{error} `overtune stage STUDY` writes it again.") from None
    if not manifests:
        raise OvertuneError(f"{store} holds no study. `overtune run STUDY` puts one there.")
    return manifests


def _read(store: Store, key: str) -> Manifest | None:
    if not (content := store.read(key)):
        return None
    table, header = parquet.decode(content, f"{store}/{key}")
    return Manifest(
        header["study"] and Study.from_stored(header["study"]),
        table,
        header.get("results_version", 1),
        header.get("source"),
    )


def _key(name: str) -> str:
    # Names that differ in case or accents must not collide on any file system.
    plain = "".join(c if c.isascii() and c.isalnum() else "-" for c in name.lower())
    return f"studies/{plain}-{digest(name)[:6]}.parquet"


def _dataset_titles(study: Study, datasets: dict[str, DatasetInfo]) -> dict[str, str]:
    names = {key: spec.name or datasets[key].name for key, spec in study.datasets.items()}
    uses = Counter(names.values())
    return {key: name if uses[name] == 1 else f"{name} ({key[:13]})" for key, name in names.items()}

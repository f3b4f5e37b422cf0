"""Each dataset is loaded once, and kept in the store."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import PurePath

from overtune_runner.core.errors import OvertuneError
from overtune_runner.data.sources import load_source
from overtune_runner.data.table import Table
from overtune_runner.storage.parquet import CorruptFileError
from overtune_runner.storage.store import Store
from overtune_runner.study.dataset_spec import DatasetSpec


def staged_table(store: Store, spec: DatasetSpec, offline: bool = False) -> Table:
    """Return the store's copy of a dataset. Load it again if it is missing or damaged, unless `offline`."""
    if spec.is_benchmark:
        return load_source(spec)
    if content := store.read(key := _key(spec)):
        with suppress(CorruptFileError):
            table = Table.from_parquet(content, key)
            # A file counts by its content, so this copy may have been made under another name.
            return replace(table, info=replace(table.info, name=PurePath(spec.path).stem)) if spec.path else table
    with naming_dataset_in_errors(spec):
        if offline:
            raise OvertuneError(f"it is missing or corrupt in the store {store}. Run `overtune stage` first.")
        table = load_source(spec)
    store.write(key, table.to_parquet())
    return table


def is_staged(store: Store, spec: DatasetSpec) -> bool:
    return store.version(_key(spec)) is not None


def _key(spec: DatasetSpec) -> str:
    return f"datasets/{spec.key}.parquet"


@contextmanager
def naming_dataset_in_errors(spec: DatasetSpec) -> Iterator[None]:
    """Prefix any OvertuneError raised in the block with the dataset's name."""
    try:
        yield
    except OvertuneError as error:
        source = spec.path or spec.openml or spec.title
        raise type(error)(f"Dataset {source}: {error}") from None

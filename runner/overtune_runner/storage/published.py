"""The reports and exports that are kept in a store, one folder for each study."""

import re
import unicodedata
from pathlib import Path

from overtune_runner.core.errors import OvertuneError
from overtune_runner.core.ids import digest
from overtune_runner.storage.store import Store

PUBLISHED = "published"


def published_key(study_name: str) -> str:
    unaccented = unicodedata.normalize("NFKD", study_name).encode("ascii", "ignore").decode()
    plain = re.sub(r"[^\w-]+", "-", unaccented).strip("-") or "study"
    return f"{PUBLISHED}/{plain}" if plain == study_name else f"{PUBLISHED}/{plain}-{digest(study_name)[:6]}"


def find_published(store: Store, name: str | None) -> str:
    """Return the folder of the study with this name or folder name, or the only folder if `name` is None."""
    folders = sorted({key.split("/")[1] for key in store.versions(PUBLISHED)})
    if not folders:
        raise OvertuneError(f"{store} has no report yet. A workflow writes it in its last step.")
    if name is None and len(folders) > 1:
        raise OvertuneError(f"{store} has the reports of several studies. Name one of: {', '.join(folders)}.")
    if (key := published_key(name or folders[0])).partition("/")[2] not in folders:
        raise OvertuneError(
            f"{store} has no report of a study whose `name` is {name!r}. A workflow writes it in its last step. "
            f"There are reports of: {', '.join(folders)}."
        )
    return key


def upload_folder(store: Store, prefix: str, folder: Path) -> None:
    """Make `prefix` hold the folder's files and no others."""
    files = {f"{prefix}/{file.relative_to(folder)}": file for file in folder.rglob("*") if file.is_file()}
    for key, file in files.items():
        store.write(key, file)
    for outdated in store.versions(prefix).keys() - files.keys():
        store.delete(outdated)


def download_folder(store: Store, prefix: str, folder: Path) -> None:
    for key in store.versions(prefix):
        if not (file := folder / key.removeprefix(f"{prefix}/")).resolve().is_relative_to(folder.resolve()):
            raise OvertuneError(f"{store}/{key} is no name for a file.")
        file.parent.mkdir(parents=True, exist_ok=True)
        store.download(key, file)

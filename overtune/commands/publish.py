"""`overtune report` and `overtune export`."""

from pathlib import Path

from overtune.commands.terminal import say
from overtune_runner.errors import OvertuneError, unknown
from overtune_runner.store import Store
from overtune_runner.study.manifest import Manifest, read_manifests
from overtune_warehouse.build import build_warehouse
from overtune_warehouse.export import export_study
from overtune_warehouse.reading import Warehouse
from overtune_warehouse.wording import count


def write_report(location: str, name: str | None, out: Path) -> None:
    from overtune_app import report
    from overtune_app.study_view import StudyView

    store = Store(location)
    study = _pick(store, name).study.name
    build_warehouse(store)
    try:
        page = report.write_report(StudyView(Warehouse(store), study), out)
    except OSError as error:
        raise OvertuneError(f"Cannot write the report to {out}: {error.strerror}.") from None
    say(f"Wrote {page}, and its tables in {out / 'tables'}.")


def write_export(location: str, name: str | None, out: Path) -> None:
    store = Store(location)
    manifest = _pick(store, name)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise OvertuneError(f"{out} is not empty. Remove it, or give another --out.")
    runs = export_study(store, manifest, Store(out))
    size = sum(file.stat().st_size for file in out.rglob("*"))
    say(f"Wrote {count(runs, 'run')} to {out} ({size / 1e6:.1f} MB). `overtune app --store {out}` opens it.")


def _pick(store: Store, name: str | None) -> Manifest:
    studies = {manifest.study.name: manifest for manifest in read_manifests(store)}
    if name is None and len(studies) > 1:
        raise OvertuneError(f"{store} holds several studies. Give --study with one of: {', '.join(studies)}.")
    if name is not None and name not in studies:
        raise OvertuneError(f"In {store}: {unknown('study', name, studies)}")
    return studies[name or next(iter(studies))]

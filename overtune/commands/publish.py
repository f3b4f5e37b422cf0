"""`overtune report`, `overtune export` and `overtune experience`."""

from pathlib import Path

from overtune.commands.build import build_and_tell
from overtune.commands.studies import pick_study
from overtune.commands.terminal import say
from overtune_runner.errors import OvertuneError
from overtune_runner.store import Store
from overtune_warehouse.experience import gather_experience
from overtune_warehouse.export import export_study
from overtune_warehouse.reading import Warehouse
from overtune_warehouse.wording import count


def write_report(location: str, name: str | None, out: Path) -> None:
    from overtune_app import report
    from overtune_app.study_view import StudyView

    store = Store(location)
    study = pick_study(store, name).name
    build_and_tell(store)
    try:
        page = report.write_report(StudyView(Warehouse(store), study), out)
    except OSError as error:
        raise OvertuneError(f"Cannot write the report to {out}: {error.strerror}.") from None
    say(f"Wrote {page}, and its tables in {out / 'tables'}.")


def write_export(location: str, name: str | None, out: Path, as_smac: bool) -> None:
    store = Store(location)
    manifest = pick_study(store, name)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise OvertuneError(f"{out} is not empty. Remove it, or give another --out.")
    if as_smac:
        from overtune_warehouse.smac_export import export_smac

        say(f"Wrote {count(export_smac(store, manifest, out), 'run')} to {out}, each as one of SMAC's output folders.")
        return
    runs = export_study(store, manifest, Store(out))
    size = sum(file.stat().st_size for file in out.rglob("*"))
    say(f"Wrote {count(runs, 'run')} to {out} ({size / 1e6:.1f} MB). `overtune app --store {out}` opens it.")


def write_experience(location: str, out: Path) -> None:
    store = Store(location)
    build_and_tell(store)
    experience = gather_experience(Warehouse(store))
    Store(out.parent).write(out.name, experience.model_dump_json(indent=1).encode() + b"\n")
    say(f"Wrote what the searches on {count(len(experience.lessons), 'dataset')} taught to {out}.")
